#include <array>

#include <nlohmann/json.hpp>

#include "api/routes/choices.h"
#include "api/routes/dump/faults.h"
#include "api/routes/dump/report.h"
#include "api/routes/filters.h"
#include "api/routes/resources.h"
#include "api/routes/values.h"
#include "decoder/base/text.h"
#include "storage/import/dump_import.h"
#include "storage/queries/dump/memory.h"

namespace etwlens::api {
namespace {

// In the order of dump::Absence.
constexpr auto kAbsenceNames = std::to_array<std::string_view>({"not_in_dump", "not_mapped", "cut_off"});

Schema dump_memory_schema() {
  const Fields piece = {{"address", schema::address(), "Where it begins."},
                        {"size", schema::integer(), "Its length."},
                        {"hex", nullable_text(), "Its bytes, two digits each, unless they are absent."},
                        {"absent", schema::nullable(choice_among(kAbsenceNames)),
                         "The dump left it out; the page tables had no page there; or the file ends too soon."}};
  return schema::object({{"complete", schema::boolean(), "Whether the dump holds all of the range."},
                         {"pieces", schema::array(schema::object(piece)), "They cover the range, in order."}});
}

Json dump_memory(storage::Store& store, const Request& request) {
  storage::TraceReader reader = read_trace(store, request);
  const storage::DumpMemoryQuery query{.range = {request.get<uint64_t>("address"), request.get<uint32_t>("size")},
                                       .pid = request.find<uint32_t>("pid"),
                                       .physical = request.get<bool>("physical")};
  Json pieces = Json::array();
  bool complete = true;
  for (const storage::DumpMemoryPiece& piece : storage::read_dump_memory(reader, query)) {
    complete = complete && !piece.absence;
    pieces.push_back({{"address", hex_address(piece.range.address)},
                      {"size", piece.range.size},
                      {"hex", text_or_null(hex_bytes(piece.bytes))},
                      {"absent", piece.absence ? Json(name_among(kAbsenceNames, *piece.absence)) : Json()}});
  }
  return {{"complete", complete}, {"pieces", std::move(pieces)}};
}

Json describe_dump(storage::Store& store, const Request& request) {
  storage::refresh_dump(store, requested_trace(store, request), request.progress());
  storage::TraceReader reader = read_trace(store, request);
  return dump_report_json(reader);
}

}  // namespace

void add_dump_routes(RouteTable& routes, storage::Store& store) {
  routes.add({.method = "GET",
              .path = "/traces/{id}/dump",
              .summary = "Explain a dump: its exception or bug check, its stack, processors and loggers",
              .description = "Its threads, modules and events are in the trace's own lists. If the kernel's PDB was "
                             "wanted and has arrived, the dump is read again first, and its events get new ids.",
              .lane = Lane::kLong,
              .reply = dump_report_schema(),
              .errors = {ErrorCode::kConflict},
              .handler = [&store](const Request& request) { return describe_dump(store, request); }});
  routes.add(
      {.method = "GET",
       .path = "/traces/{id}/dump/memory",
       .summary = "Read a dump's memory",
       .description = "What the dump lacks is reported as absent, with the reason, and never as zeros.",
       .scope = Scope::kControl,  // memory holds passwords and keys
       .parameters = {required({"address", schema::address(), "Where to begin."}),
                      with_default({"size", schema::integer(1, storage::kMaxDumpReadBytes), "How many bytes."}, "256"),
                      {"pid", schema::integer(0, UINT32_MAX), "In a kernel dump, as this process saw it."},
                      with_default({"physical", schema::boolean(), "Whether the address is physical."}, "false")},
       .reply = dump_memory_schema(),
       .errors = {ErrorCode::kConflict},
       .handler = [&store](const Request& request) { return dump_memory(store, request); }});
  add_fault_routes(routes, store);
}

}  // namespace etwlens::api
