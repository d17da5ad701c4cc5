#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/routes/analysis.h"
#include "api/routes/filters.h"
#include "api/routes/ipt/code.h"
#include "api/routes/ipt/decode.h"
#include "api/routes/ipt/diff.h"
#include "api/routes/resources.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"
#include "storage/queries/ipt/question.h"
#include "storage/queries/ipt/search.h"
#include "storage/queries/ipt/totals.h"
#include "storage/store.h"

namespace etwlens::api {
namespace {

Schema ipt_event_schema() {
  return schema::object({
      {"id", schema::integer(), "The event's id."},
      {"ts", schema::integer(), "Nanoseconds since the trace's start."},
      {"time", schema::time(), "In UTC."},
      {"cpu", schema::integer(), "The processor that was traced."},
      {"pid", nullable_integer(), "Null for a bare trace."},
      {"process_id", nullable_integer(), "That process's lifetime."},
      {"tid", nullable_integer(), "The thread that ran."},
      {"process", nullable_text(), "The process's name."},
      {"trigger", nullable_text(), "The event at which the path ends, by WPR's name for it."},
      {"trigger_event_id", nullable_integer(), "That event's id."},
      {"bytes", nullable_integer(), "The length of the recording; null if the event is damaged."},
      {"wrapped", schema::boolean(), "The ring was full, so the start of the path is overwritten."},
  });
}

Json ipt_event_json(const storage::IptEvent& event, const storage::TraceInfo& trace) {
  return {{"id", event.id},
          {"ts", event.ts},
          {"time", trace.time_at(event.ts).to_string()},
          {"cpu", event.cpu},
          {"pid", id_or_null(event.pid)},
          {"process_id", process_id_or_null(event.process)},
          {"tid", id_or_null(event.tid)},
          {"process", process_name_or_null(event.process)},
          {"trigger", event.trigger ? Json(event.trigger->name) : Json()},
          {"trigger_event_id", event.trigger ? Json(event.trigger->id) : Json()},
          {"bytes", event.bytes ? Json(*event.bytes) : Json()},
          {"wrapped", event.wrapped}};
}

Fields ipt_selection_parameters() {
  return place_parameters() +
         Fields{{"after", schema::integer(0, INT64_MAX), "Only those that follow this event, of any kind."},
                with_default({"on", schema::choice({"either", "thread", "cpu"}),
                              "Where they follow it: its thread or its processor."},
                             "either")} +
         ipt_code_parameters();
}

std::optional<storage::IptOrigin> requested_origin(const Request& request, storage::TraceReader& reader) {
  const std::optional<storage::EventId> id = request.find<storage::EventId>("after");
  if (!id) return std::nullopt;
  storage::IptOrigin origin = ipt_origin(reader.event(*id));
  const auto on = request.get<std::string>("on");
  if (on == "thread" && !origin.tid) {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("Event {} names no thread.", *id), "Use on=cpu, or give tid.");
  }
  if (on == "thread") origin.cpu.reset();
  if (on == "cpu") origin.tid.reset();
  return origin;
}

Schema ipt_effort_schema() {
  return schema::object(
      {{"events", schema::integer(), "How many were decoded."},
       {"incomplete", schema::integer(),
        "Those with a gap, a damaged header or missing symbols. They may have run more than is known."}});
}

Json ipt_effort_json(const storage::IptEffort& effort) {
  return {{"events", effort.events}, {"incomplete", effort.incomplete}};
}

Json list_ipt_events(storage::Store& store, const Request& request) {
  storage::TraceReader reader = read_trace(store, request);
  const storage::EventFilter filter = requested_place(request, reader);
  const std::optional<storage::EventPosition> resume = resume_after(request);
  storage::IptEventScan scan(reader, filter, resume, requested_origin(request, reader));
  const std::optional<std::string> through = request.find<std::string>("through");
  storage::IptSearch found;
  if (through) {
    storage::IptSource source(store, reader, requested_ipt_code(request));
    found = search_ipt(source, scan, *through, page_limit(request));
  } else {
    found.events = ipt_events(scan, page_limit(request));
    found.has_more = scan.next() != nullptr;
  }

  Json page = {
      {"items", Json::array()}, {"next", nullptr}, {"decoded", through ? ipt_effort_json(found.effort) : Json()}};
  add_answer_fields(page, reader, filter.range, storage::kIptQuestion);
  if (found.has_more) page["next"] = cursor_after(request, {found.events.back().ts, found.events.back().id});
  for (const storage::IptEvent& event : found.events) page["items"].push_back(ipt_event_json(event, reader.info()));
  return page;
}

Schema ipt_total_schema() {
  return schema::object({
      {"frame", frame_schema(), "The branch, or the function's entry. Code without names is at its module's base."},
      {"to", schema::nullable(frame_schema()), "Where the branch went."},
      {"runs", schema::integer(), "How often the branch went there, or the function's first instruction ran."},
      {"instructions", nullable_integer(), "Those that ran in the function itself."},
      {"events", schema::integer(), "In how many events it ran."},
      {"first_event_id", schema::integer(), "The id of the first of them."},
  });
}

Json total_ipt_events(storage::Store& store, const Request& request) {
  storage::TraceReader reader = read_trace(store, request);
  const storage::EventFilter filter = requested_place(request, reader);
  storage::IptEventScan scan(reader, filter, std::nullopt, requested_origin(request, reader));
  storage::IptSource source(store, reader, requested_ipt_code(request));
  const storage::IptTotals totals = ipt_totals(source, scan,
                                               {.by_branch = request.get<std::string>("group") == "branch",
                                                .within = request.find<std::string>("within"),
                                                .rarest_first = request.get<std::string>("sort") == "rarest"});
  Json reply = {{"decoded", ipt_effort_json(totals.effort)}, {"rows", totals.rows.size()}};
  add_answer_fields(reply, reader, filter.range, storage::kIptQuestion);
  reply.update(page_of(request, totals.rows, [&reader](const storage::IptTotal& row) -> Json {
    return {{"frame", frame_json(row.place.frame(reader.symbols()))},
            {"to", row.to ? frame_json(row.to->frame(reader.symbols())) : Json()},
            {"runs", row.runs},
            {"instructions", row.to ? Json() : Json(row.instructions)},
            {"events", row.events},
            {"first_event_id", row.first_event.id}};
  }));
  return reply;
}

Route ipt_totals_route(storage::Store& store) {
  const Fields parameters = {
      with_default({"group", schema::choice({"function", "branch"}),
                    "branch has a row for each way that a conditional or indirect branch went."},
                   "function"),
      {"within", schema::text(), "Only code in this MODULE or MODULE!FUNCTION."},
      with_default({"sort", schema::choice({"most", "rarest"}), "By instructions and runs, or by fewest events."},
                   "most")};
  const Fields fields = {{"decoded", ipt_effort_schema(), "The events that were totalled."},
                         {"rows", schema::integer(), "On all pages."}};
  return {.method = "GET",
          .path = "/traces/{id}/ipt/totals",
          .summary = "Total up which functions or branches ran in a trace's Intel Processor Trace events",
          .description = "Code that two events' rings both hold counts twice.",
          .lane = Lane::kLong,
          .parameters = parameters + ipt_selection_parameters(),
          .reply = schema::page(ipt_total_schema(), fields + answer_fields()),
          .errors = {ErrorCode::kTooLarge},
          .handler = [&store](const Request& request) { return total_ipt_events(store, request); }};
}

}  // namespace

void add_ipt_routes(RouteTable& routes, storage::Store& store) {
  const Field through = {"through", schema::text(), "Only those whose paths run this MODULE or MODULE!FUNCTION."};
  const Field decoded = {"decoded", schema::nullable(ipt_effort_schema()),
                         "The events that through searched for this page."};
  routes.add({.method = "GET",
              .path = "/traces/{id}/ipt",
              .summary = "List or search a trace's Intel Processor Trace events, oldest first",
              .lane = Lane::kLong,
              .parameters = Fields{through} + ipt_selection_parameters(),
              .reply = schema::page(ipt_event_schema(), Fields{decoded} + answer_fields()),
              .errors = {ErrorCode::kTooLarge},
              .handler = [&store](const Request& request) { return list_ipt_events(store, request); }});
  routes.add(ipt_totals_route(store));
  routes.add(ipt_diff_route(store));
  routes.add(
      {.method = "POST",
       .path = "/traces/{id}/ipt/{event}/decode",
       .summary = "Decode the path that one event recorded",
       .description =
           "Images are found by their keys, among the uploads and on the symbol path. The view addresses is plain "
           "text, and chrome is a file for Perfetto. For both, the header Etwlens-Gaps counts the gaps.",
       .scope = Scope::kRead,
       .lane = Lane::kLong,
       .parameters = ipt_decode_parameters(),
       .body = Body::json(),
       .reply = ipt_decode_schema(),
       .other_types = {std::string(kTextType)},
       .errors = {ErrorCode::kTooLarge, ErrorCode::kUnreadable},
       .handler = [&store](const Request& request) { return decode_ipt_event(store, request); }});
}

}  // namespace etwlens::api
