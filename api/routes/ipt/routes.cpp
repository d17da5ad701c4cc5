#include <nlohmann/json.hpp>

#include "api/routes/filters.h"
#include "api/routes/ipt/decode.h"
#include "api/routes/resources.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"
#include "storage/queries/ipt/events.h"
#include "storage/store.h"

namespace etwlens::api {
namespace {

Schema ipt_event_schema() {
  return schema::object({
      {"id", schema::integer(), "The event's id."},
      {"ts", schema::integer(), "Nanoseconds since the trace's start."},
      {"time", schema::text(), "In UTC."},
      {"cpu", schema::integer(), "The processor that was traced."},
      {"pid", nullable_integer(), "Null for a bare trace."},
      {"process_id", nullable_integer(), "That process's lifetime."},
      {"tid", nullable_integer(), "The thread that ran."},
      {"process", nullable_text(), "The process's name."},
      {"trigger", nullable_text(), "The event at which the path ends, by WPR's name for it."},
      {"trigger_event", nullable_integer(), "That event's id."},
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
          {"trigger_event", event.trigger ? Json(event.trigger->id) : Json()},
          {"bytes", event.bytes ? Json(*event.bytes) : Json()},
          {"wrapped", event.wrapped}};
}

Json list_ipt_events(storage::Store& store, const Request& request) {
  storage::TraceReader reader = store.read(request.path("id"), request.progress());
  storage::EventFilter filter = requested_place(request, reader);
  const std::optional<storage::EventPosition> after = resume_after(request, filter.range);
  const size_t limit = page_limit(request);
  std::vector<storage::IptEvent> events = storage::ipt_events(reader, filter, after, limit + 1);

  Json page = {{"items", Json::array()}, {"next", nullptr}, {"coverage", coverage_json(reader.info(), filter.range)}};
  if (events.size() > limit) {
    events.pop_back();
    page["next"] = cursor_after(request, {events.back().ts, events.back().id}, filter.range);
  }
  for (const storage::IptEvent& event : events) page["items"].push_back(ipt_event_json(event, reader.info()));
  return page;
}

}  // namespace

void add_ipt_routes(RouteTable& routes, storage::Store& store) {
  routes.add({.method = "GET",
              .path = "/traces/{id}/ipt",
              .summary = "List a trace's Intel Processor Trace events, oldest first",
              .parameters = place_parameters(),
              .reply = schema::page(ipt_event_schema(), {coverage_field()}),
              .handler = [&store](const Request& request) { return list_ipt_events(store, request); }});
  routes.add({.method = "POST",
              .path = "/traces/{id}/ipt/{event}/decode",
              .summary = "Decode the path that one event recorded",
              .description = "Uploaded PE images are used by themselves where their keys match the trace's modules. "
                             "The view addresses is plain text, and its header Etwlens-Gaps counts the gaps.",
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
