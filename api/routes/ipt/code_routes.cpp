#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/routes/filters.h"
#include "api/routes/ipt/code.h"
#include "api/routes/resources.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"
#include "decoder/base/text.h"
#include "storage/queries/ipt/code_dump.h"
#include "storage/queries/ipt/findings.h"
#include "storage/store.h"

namespace etwlens::api {
namespace {

using TouchedCode = storage::IptTouchedModule::Code;

Schema touched_modules_schema() {
  const Schema module = schema::object({
      {"name", schema::text(), "Such as tcpip.sys."},
      {"base", schema::address(), "Where it was loaded."},
      {"size", schema::integer(), "In memory."},
      {"key", nullable_text(), "Of its image in a symbol store."},
      {"pdb", nullable_text(), "The name of its PDB."},
      {"pdb_key", nullable_text(), "That file's key."},
      {"addresses", schema::integer(), "How many packets point into it."},
      {"first_address", schema::address(), "The first of them."},
      {"code", schema::choice({"image", "dump", "missing"}), "Where a decode would take its code from."},
      {"detail", nullable_text(), "Why it is missing."},
      {"remedy", nullable_text(), "How to supply it."},
  });
  const Schema page = schema::object(
      {{"address", schema::address(), "Its start."},
       {"in_dump", schema::boolean(), "The dump has it."},
       {"retpoline_stubs_of", nullable_text(), "The driver whose stubs would lie there. Only a dump has them."}});
  return schema::page(module, {
                                  {"missing", schema::integer(), "How many modules have no code at hand."},
                                  {"stray_addresses", schema::integer(), "How many packets point into no module."},
                                  {"stray_pages", schema::array(page), "The first pages that those point to."},
                              });
}

Json touched_module_json(const storage::IptTouchedModule& found) {
  const ipt::Module& module = *found.touch.module;
  const char* const source = found.code == TouchedCode::kDump ? "dump" : "image";
  return {{"name", module.name},
          {"base", hex_address(module.base)},
          {"size", module.size},
          {"key", text_or_null(module.key)},
          {"pdb", text_or_null(module.pdb)},
          {"pdb_key", text_or_null(module.pdb_key)},
          {"addresses", found.touch.addresses},
          {"first_address", hex_address(found.touch.first_address)},
          {"code", found.code == TouchedCode::kMissing ? "missing" : source},
          {"detail", text_or_null(found.detail)},
          {"remedy", text_or_null(found.remedy)}};
}

Json stray_page_json(uint64_t page, const ipt::AddressSpace& space) {
  const ipt::Module* const owner = ipt::owner_of_retpoline_stub(page, space);
  return {{"address", hex_address(page)},
          {"in_dump", space.is_in_dump(page)},
          {"retpoline_stubs_of", owner != nullptr ? Json(owner->name) : Json()}};
}

Json list_touched_modules(storage::Store& store, const Request& request) {
  storage::TraceReader reader = read_trace(store, request);
  const storage::IptRecording recording =
      storage::IptSource(store, reader, requested_ipt_code(request)).recording(requested_event(request, reader));
  const ipt::AddressSpace& space = recording.code->space(ipt::ImportOptimization::kOff);
  const ipt::TouchedModules touched = ipt::touched_modules(recording.trace, space, request.progress());

  Json items = Json::array();
  size_t missing = 0;
  for (const ipt::TouchedModules::Touch& touch : touched.modules) {
    const storage::IptTouchedModule found = storage::find_touched_code(recording, touch);
    if (found.code == TouchedCode::kMissing) ++missing;
    items.push_back(touched_module_json(found));
  }
  Json pages = Json::array();
  for (const uint64_t page : touched.stray_pages) pages.push_back(stray_page_json(page, space));
  Json reply = {{"missing", missing}, {"stray_addresses", touched.stray_addresses}, {"stray_pages", std::move(pages)}};
  return with_page(std::move(reply), request, items.size(), [&items](size_t index) { return items[index]; });
}

Reply download_code_dump(storage::Store& store, const Request& request) {
  storage::TraceReader reader = read_trace(store, request);
  const storage::StoredEvent event = requested_event(request, reader);
  const storage::IptInput input = storage::IptSource(store, reader, requested_ipt_code(request)).input(event.id());
  const storage::IptCodeDump dump = storage::write_ipt_code_dump(input, event, reader);
  Reply reply = Reply::content(kBytesType, std::string(as_text(dump.file)));
  reply.headers.set("Etwlens-Gaps", std::to_string(dump.gaps));
  reply.headers.set("Etwlens-Import-Optimization", std::string(ipt::optimization_name(input.import_optimization())));
  return std::move(reply).download_as(fmt::format("ipt-{}.dmp", event.id()));
}

}  // namespace

void add_ipt_code_routes(RouteTable& routes, storage::Store& store) {
  routes.add({.method = "GET",
              .path = "/traces/{id}/ipt/{event}/modules",
              .summary = "List the modules that one event's packets point into, by first touch, and which are missing",
              .description = "It reads only the addresses in TIP and FUP packets, and so needs no code. A module that "
                             "the path enters only by direct branches shows up as a gap in the decode.",
              .lane = Lane::kLong,
              .parameters = ipt_code_parameters(),
              .reply = touched_modules_schema(),
              .errors = {ErrorCode::kConflict, ErrorCode::kTooLarge, ErrorCode::kUnreadable},
              .handler = [&store](const Request& request) { return list_touched_modules(store, request); }});
  routes.add({.method = "GET",
              .path = "/traces/{id}/ipt/{event}/dump",
              .summary = "Download a code-only minidump of the modules on one event's path",
              .description = "The modules lie at their traced bases, patched as in memory. The header Etwlens-Gaps "
                             "counts the path's gaps, and Etwlens-Import-Optimization is on, off or either.",
              .lane = Lane::kLong,
              .parameters = ipt_code_parameters(),
              .other_types = {std::string(kBytesType)},
              .errors = {ErrorCode::kConflict, ErrorCode::kTooLarge, ErrorCode::kUnreadable},
              .handler = [&store](const Request& request) { return download_code_dump(store, request); }});
}

}  // namespace etwlens::api
