#include <algorithm>
#include <array>

#include <nlohmann/json.hpp>

#include "api/routes/choices.h"
#include "api/routes/resources.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"
#include "storage/import/import.h"

namespace etwlens::api {
namespace {

// In the order of storage::TraceState.
constexpr auto kTraceStateNames = std::to_array<std::string_view>({"complete", "recording", "unreadable"});

Schema trace_schema() {
  const Fields machine = {{"os_build", nullable_integer(), "The build of Windows."},
                          {"cpus", nullable_integer(), "Logical processors."},
                          {"pointer_size", nullable_integer(), "4 or 8."}};
  return schema::named(
      "Trace",
      schema::object({
          {"id", schema::text(), "Its id."},
          {"name", schema::text(), "Its name, which serves as an id while it is unique."},
          {"kind",
           schema::nullable(schema::choice(
               {"etl", "bundle", "dump", "heap_stream", "umdh", "intel_pt", "excerpt", "live", "replay"})),
           "The kind of file that it was made from; excerpt if a rule kept it; else its session's kind. Null if "
           "unreadable."},
          {"session", nullable_text(), "The session that recorded it."},
          {"state", choice_among(kTraceStateNames), "If unreadable, the warnings say why."},
          {"made_up", schema::boolean(), "Whether etwlens made its events up, as for the demo."},
          {"start", nullable_time(), "The time of ts 0."},
          {"first_ts", schema::integer(), "Where it begins: 0 or less, unless it was cut from another."},
          {"last_ts", schema::integer(), "Its last event."},
          {"duration_ns", schema::integer(), "From ts 0, or from a later first_ts, to last_ts."},
          {"events", schema::integer(), "Every record that is held, the file's header too."},
          {"whole_from_ts", nullable_integer(), "Null until events expire. Then all from this ts on are still held."},
          {"bytes", schema::integer(), "Its size on disk."},
          {"lost", loss_schema(), "What the recording lacks."},
          {"machine", schema::object(machine), "Where it was recorded."},
          {"facts", schema::map(schema::text()), "What else a live session found out about the machine."},
          {"warnings", schema::array(schema::text()), "What was odd about the file or the recording."},
      }));
}

Json trace_json(const storage::TraceInfo& trace) {
  const auto known = [](uint32_t value) { return value != 0 ? Json(value) : Json(); };
  const bool is_readable = trace.state != storage::TraceState::kUnreadable;
  return {
      {"id", trace.id},
      {"name", trace.name},
      {"kind", text_or_null(trace.kind)},
      {"session", text_or_null(trace.session)},
      {"state", name_among(kTraceStateNames, trace.state)},
      {"made_up", trace.made_up},
      {"start", is_readable ? Json(trace.start.to_string()) : Json()},
      {"first_ts", trace.first_ts},
      {"last_ts", trace.last_ts},
      {"duration_ns", std::max<Nanos>(trace.last_ts - std::max<Nanos>(trace.first_ts, 0), 0)},
      {"events", trace.events},
      {"whole_from_ts", integer_or_null(trace.whole_from)},
      {"bytes", trace.bytes},
      {"lost", loss_json(trace)},
      {"machine",
       {{"os_build", known(trace.os_build)}, {"cpus", known(trace.cpus)}, {"pointer_size", known(trace.pointer_size)}}},
      {"facts", Json::object_t(trace.facts.begin(), trace.facts.end())},
      {"warnings", trace.warnings}};
}

std::optional<heap::NumberBase> requested_umdh_base(const Request& request) {
  const std::optional<std::string> base = request.find<std::string>("umdh_base");
  if (!base) return std::nullopt;
  return base == "hex" ? heap::NumberBase::kHex : heap::NumberBase::kDecimal;
}

Json import_upload(storage::Store& store, const Request& request) {
  const storage::ImportOptions options{.name = request.get<std::string>("name"),
                                       .member = request.find<std::string>("member").value_or(""),
                                       .umdh_base = requested_umdh_base(request)};
  return trace_json(storage::import_upload(store, request.upload(), options, request.progress()));
}

}  // namespace

void add_trace_routes(RouteTable& routes, storage::Store& store) {
  routes.add(
      {.method = "POST",
       .path = "/traces",
       .summary = "Import a file as a trace",
       .description =
           "The body is an .etl file, a bundle, a dump, a raw heap snapshot, a UMDH log or diff, or Intel PT as "
           "bytes or pasted hex; each may be in gzip or zip. The files of one zip become one trace.",
       .lane = Lane::kLong,
       .parameters = {with_default({"name", schema::text(), "What to call the trace."}, "upload"),
                      {"member", schema::text(), "In a zip, only the files whose name holds this text."},
                      {"umdh_base", schema::choice({"hex", "decimal"}), "Of a UMDH diff whose amounts fit both."}},
       .body = Body::file(storage::kMaxUploadBytes),
       .status = 201,
       .reply = trace_schema(),
       .errors = {ErrorCode::kUnreadable, ErrorCode::kDiskFull},
       .handler = [&store](const Request& request) { return import_upload(store, request); }});
  routes.add({.method = "GET",
              .path = "/traces",
              .summary = "List the traces, newest first",
              .reply = schema::page(trace_schema()),
              .handler = [&store](const Request& request) {
                std::vector<storage::TraceInfo> traces = store.traces();
                std::ranges::reverse(traces);
                return page_of(request, traces, trace_json);
              }});
  routes.add({.method = "GET",
              .path = "/traces/{id}",
              .summary = "Describe a trace",
              .reply = trace_schema(),
              .handler = [&store](const Request& request) { return trace_json(store.trace(request.path("id"))); }});
  routes.add({.method = "DELETE",
              .path = "/traces/{id}",
              .summary = "Delete a trace",
              .description = "Whatever is reading it is cancelled first. Stop its session before, if it is recording.",
              .status = 204,
              .errors = {ErrorCode::kConflict},
              .handler = [&store](const Request& request) {
                store.delete_trace(request.path("id"));
                return Reply();
              }});
}

}  // namespace etwlens::api
