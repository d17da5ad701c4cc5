#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/routes/file_reply.h"
#include "api/routes/filters.h"
#include "api/routes/resources.h"
#include "api/routes/values.h"
#include "decoder/base/text.h"
#include "storage/bundle/export.h"
#include "storage/bundle/format.h"
#include "storage/store.h"

namespace etwlens::api {
namespace {

using storage::BundleContents;

Fields bundle_parameters() {
  return range_parameters() +
         Fields{
             {"process", schema::array(schema::text()), "The processes with these names, such as app.exe."},
             {"pid", schema::array(schema::integer(0, kNoId - 1)), "Also those with these Windows ids."},
             {"process_id", schema::array(schema::integer(0, INT64_MAX)), "Also these. With none of the three, all."},
             with_default({"images", schema::boolean(), "Add the images that its Intel PT paths need."}, "false"),
             with_default({"redact", schema::boolean(),
                           "Remove command lines, the names of users and machines, and network addresses."},
                          "false")};
}

std::vector<storage::ProcessId> chosen_processes(const Request& request, const storage::TraceReader& reader) {
  std::vector<storage::ProcessId> chosen;
  const auto choose = [&](const std::string& what, const auto& fits) {
    const size_t before = chosen.size();
    for (const storage::Process& process : reader.index().processes.all()) {
      if (fits(process)) chosen.push_back(process.id);
    }
    if (chosen.size() > before) return;
    throw Error(ErrorCode::kNotFound, fmt::format("The trace has no process {}.", what),
                "GET /api/v1/traces/{id}/processes lists them.");
  };
  for (const std::string& name : request.get<std::vector<std::string>>("process")) {
    choose(fmt::format("named \"{}\"", name), [&name, program = name + ".exe"](const storage::Process& process) {
      return equals_ignoring_case(process.name, name) || equals_ignoring_case(process.name, program);
    });
  }
  for (const uint32_t pid : request.get<std::vector<uint32_t>>("pid")) {
    choose(fmt::format("with the pid {}", pid), [pid](const storage::Process& process) { return process.pid == pid; });
  }
  for (const int64_t id : request.get<std::vector<int64_t>>("process_id")) {
    chosen.push_back(reader.process(storage::ProcessId{id}).id);
  }
  return chosen;
}

storage::BundleOptions requested_bundle(const Request& request, const storage::TraceReader& reader) {
  return {.range = requested_range(request, reader.info()),
          .processes = chosen_processes(request, reader),
          .images = request.get<bool>("images"),
          .redact = request.get<bool>("redact")};
}

Schema bundle_contents_schema() {
  const Schema texts = schema::array(schema::text());
  const Fields type = {{"provider_name", schema::text(), "Its name, or else its GUID."},
                       {"name", schema::text(), "The event's."},
                       {"events", schema::integer(), "How many."},
                       {"payload_bytes", schema::integer(), "Before packing."},
                       {"redacted_fields", texts, "The fields that redaction changes in any of them."},
                       {"dropped_payloads", schema::integer(), "How many keep only their header and stack."}};
  const Fields process = {{"process_id", schema::integer(), "As in the trace."},
                          {"pid", schema::integer(), "Windows' id."},
                          {"name", nullable_text(), "As in the bundle."},
                          {"command_line", nullable_text(), "As in the bundle."},
                          {"events", schema::integer(), "How many are about it."}};
  const Fields image = {{"name", schema::text(), "The module's."},
                        {"key", nullable_text(), "In a symbol store."},
                        {"bytes", nullable_integer(), "Null if it is not at hand, and so not in the bundle."}};
  const Fields manifest = {{"providers", texts, "Those that it describes."}, {"bytes", schema::integer(), "Its size."}};
  return schema::object(
      {{"format_version", schema::integer(), "Of the file."},
       {"bytes", schema::integer(), "The file's size."},
       {"unpacked_bytes", schema::integer(), "Its size out of gzip."},
       coverage_field(),
       {"events", schema::integer(), "With stack records, schemas and the machine's description."},
       {"heap_snapshots", schema::integer(), "The range is widened so that it cuts none."},
       {"ipt_events", schema::integer(), "ProcessorTrace events."},
       {"types", schema::array(schema::object(type)), "The most frequent first."},
       {"processes", schema::array(schema::object(process)), "All that it names or has events about."},
       {"images", schema::array(schema::object(image)), "With images=true: those that its Intel PT paths need."},
       {"manifests", schema::array(schema::object(manifest)), "The uploaded ones that describe its events."},
       {"facts", schema::map(schema::text()), "What it says of the machine, besides its events."},
       {"warnings", texts, "Those that its trace will have."},
       {"redacted", schema::boolean(), "If not, it holds whatever the events hold."},
       {"private_names", texts, "The users and machines that redaction found. The bundle does not hold this list."}});
}

template <typename Items, typename Convert>
Json bundle_list(const Items& items, const Convert& convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

Json bundle_type_json(const BundleContents::Type& type) {
  return {{"provider_name", type.names.provider_name},
          {"name", type.names.name},
          {"events", type.events},
          {"payload_bytes", type.payload_bytes},
          {"redacted_fields", type.redacted_fields},
          {"dropped_payloads", type.dropped_payloads}};
}

Json bundle_process_json(const std::pair<const storage::ProcessId, BundleContents::Process>& entry) {
  const auto& [id, process] = entry;
  return {{"process_id", static_cast<int64_t>(id)},
          {"pid", process.pid},
          {"name", text_or_null(process.name)},
          {"command_line", text_or_null(process.command_line)},
          {"events", process.events}};
}

Json bundle_image_json(const BundleContents::Image& image) {
  return {{"name", image.name}, {"key", text_or_null(image.key)}, {"bytes", image.bytes ? Json(*image.bytes) : Json()}};
}

Json bundle_manifest_json(const BundleContents::Manifest& manifest) {
  return {{"providers", manifest.providers}, {"bytes", manifest.bytes}};
}

Json bundle_contents(storage::Store& store, const Request& request) {
  storage::TraceReader reader = read_trace(store, request);
  const storage::BundleOptions options = requested_bundle(request, reader);
  const BundleContents contents = storage::export_bundle(store, reader, options, [](Bytes /*discarded*/) {});
  return {{"format_version", storage::kBundleVersion},
          {"bytes", contents.bytes},
          {"unpacked_bytes", contents.unpacked_bytes},
          {"coverage", coverage_json(reader.info(), contents.range)},
          {"events", contents.events},
          {"heap_snapshots", contents.heap_snapshots},
          {"ipt_events", contents.ipt_events},
          {"types", bundle_list(contents.types, bundle_type_json)},
          {"processes", bundle_list(contents.processes, bundle_process_json)},
          {"images", bundle_list(contents.images, bundle_image_json)},
          {"manifests", bundle_list(contents.manifests, bundle_manifest_json)},
          {"facts", Json::object_t(contents.facts.begin(), contents.facts.end())},
          {"warnings", contents.warnings},
          {"redacted", options.redact},
          {"private_names", contents.private_names}};
}

// The file is made first, so that a slow client does not hold up a recording. A trace's name may be private too.
Reply bundle_file(storage::Store& store, const Request& request) {
  storage::TraceReader reader = read_trace(store, request);
  const storage::BundleOptions options = requested_bundle(request, reader);
  auto file = std::make_shared<os::TempFile>(store.scratch_folder());
  storage::export_bundle(store, reader, options, [&file](Bytes piece) { file->append(piece); });
  const std::string name = options.redact ? "redacted" : reader.info().name;
  return file_reply(kBytesType, std::move(file)).download_as(fmt::format("{}{}", name, storage::kBundleExtension));
}

}  // namespace

void add_bundle_routes(RouteTable& routes, storage::Store& store) {
  routes.add({.method = "GET",
              .path = "/traces/{id}/bundle/contents",
              .summary = "Show what a bundle would hold, without making a file",
              .lane = Lane::kLong,
              .parameters = bundle_parameters(),
              .reply = bundle_contents_schema(),
              .errors = {ErrorCode::kConflict, ErrorCode::kTooLarge},
              .handler = [&store](const Request& request) { return bundle_contents(store, request); }});
  routes.add({.method = "GET",
              .path = "/traces/{id}/bundle",
              .summary = "Download part of a trace as one file that any etwlens imports",
              .lane = Lane::kLong,
              .parameters = bundle_parameters(),
              .other_types = {std::string(kBytesType)},
              .errors = {ErrorCode::kConflict, ErrorCode::kTooLarge, ErrorCode::kDiskFull},
              .handler = [&store](const Request& request) { return bundle_file(store, request); }});
}

}  // namespace etwlens::api
