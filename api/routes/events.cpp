#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/routes/event_json.h"
#include "api/routes/filters.h"
#include "api/routes/resources.h"
#include "api/routing/page_size.h"
#include "api/routing/paging.h"
#include "storage/queries/event_search.h"
#include "storage/store.h"

namespace etwlens::api {
namespace {

Json list_events(storage::Store& store, const Request& request) {
  storage::TraceReader reader = read_trace(store, request);
  const storage::EventFilter filter = requested_events(request, reader);
  const std::optional<storage::EventPosition> after = resume_after(request);
  const auto order =
      request.get<std::string>("order") == "asc" ? storage::Order::kAscending : storage::Order::kDescending;
  const std::string search = request.find<std::string>("search").value_or("");
  const size_t limit = page_limit(request);

  Json page = {{"items", Json::array()}, {"next", nullptr}, {"coverage", coverage_json(reader.info(), filter.range)}};
  Json& items = page["items"];
  storage::EventPosition last;
  size_t bytes = 0;
  storage::EventScan scan(reader, filter, order, after);
  while (const storage::StoredEvent* const event = scan.next()) {
    if (!storage::mentions(*event, search)) continue;
    if (items.size() == limit || bytes > kMaxPageBytes) {
      page["next"] = cursor_after(request, last);
      break;
    }
    items.push_back(event_json(*event, reader.info()));
    last = {event->ts(), event->id()};
    bytes += json_bytes(items.back());
  }
  return page;
}

Json describe_event(storage::Store& store, const Request& request) {
  storage::TraceReader reader = read_trace(store, request);
  return event_detail_json(requested_event(request, reader), reader.info());
}

Reply download_payload(storage::Store& store, const Request& request) {
  storage::TraceReader reader = read_trace(store, request);
  const storage::StoredEvent event = requested_event(request, reader);
  return Reply::content(kBytesType, std::string(as_text(event.record().payload)))
      .download_as(fmt::format("event-{}.bin", event.id()));
}

}  // namespace

void add_event_routes(RouteTable& routes, storage::Store& store) {
  routes.add({.method = "GET",
              .path = "/traces/{id}/events",
              .summary = "List a trace's events",
              .parameters = event_parameters() +
                            Fields{{"search", schema::text(),
                                    "Only events with this text in their name, process, message or values."},
                                   with_default({"order", schema::choice({"asc", "desc"}), "By time."}, "asc")},
              .reply = schema::page(event_schema(), {coverage_field()}),
              .handler = [&store](const Request& request) { return list_events(store, request); }});
  routes.add({.method = "GET",
              .path = "/traces/{id}/events/{event}",
              .summary = "Show one event with its stack",
              .reply = event_detail_schema(),
              .handler = [&store](const Request& request) { return describe_event(store, request); }});
  routes.add({.method = "GET",
              .path = "/traces/{id}/events/{event}/payload",
              .summary = "Download one event's payload as it was recorded",
              .other_types = {std::string(kBytesType)},
              .handler = [&store](const Request& request) { return download_payload(store, request); }});
}

}  // namespace etwlens::api
