#include <vector>

#include <nlohmann/json.hpp>

#include "api/routes/analysis.h"
#include "api/routes/filters.h"
#include "api/routes/resources.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"
#include "storage/queries/event_counts.h"
#include "storage/store.h"

namespace etwlens::api {
namespace {

Json list_event_types(storage::Store& store, const Request& request) {
  storage::TraceReader reader = read_trace(store, request);
  const storage::EventFilter filter = requested_events(request, reader);
  Json page = page_of(request, storage::count_by_name(reader, filter), [](const storage::NameCount& type) -> Json {
    return {{"provider", type.provider},
            {"provider_name", text_or_null(type.provider_name)},
            {"name", type.name},
            {"count", type.count}};
  });
  page["coverage"] = coverage_json(reader.info(), filter.range);
  return page;
}

std::vector<bool> lossy_spans(const storage::TraceInfo& trace, const Buckets& buckets) {
  std::vector<bool> lossy(buckets.count());
  for (const storage::Loss& loss : trace.losses) {
    buckets.spread(loss.range, [&lossy](size_t index, Nanos) { lossy[index] = true; });
  }
  return lossy;
}

Json show_timeline(storage::Store& store, const Request& request) {
  storage::TraceReader reader = read_trace(store, request);
  const storage::EventFilter filter = requested_events(request, reader);
  const storage::Timeline timeline = storage::count_over_time(reader, filter, request.get<size_t>("buckets"));
  return {{"from", timeline.from},
          {"bucket_ns", timeline.bucket_ns},
          {"counts", timeline.counts},
          {"lossy", lossy_spans(reader.info(), requested_buckets(request, filter.range))},
          {"coverage", coverage_json(reader.info(), filter.range)}};
}

}  // namespace

void add_count_routes(RouteTable& routes, storage::Store& store) {
  routes.add({.method = "GET",
              .path = "/traces/{id}/event-types",
              .summary = "Count events by provider and name, the commonest first",
              .parameters = event_parameters(),
              .reply = schema::page(schema::object({{"provider", schema::guid(), "The provider's GUID."},
                                                    {"provider_name", nullable_text(), "The provider's name."},
                                                    {"name", schema::text(), "The event's name."},
                                                    {"count", schema::integer(), "How many match."}}),
                                    {coverage_field()}),
              .handler = [&store](const Request& request) { return list_event_types(store, request); }});
  routes.add({.method = "GET",
              .path = "/traces/{id}/timeline",
              .summary = "Count events over time",
              .parameters = event_parameters() + bucket_parameters(),
              .reply = schema::object(
                  bucket_fields() + Fields{{"counts", schema::array(schema::integer()), "The matching events in each."},
                                           {"lossy", schema::array(schema::boolean()),
                                            "Whether events of any kind may be missing from each."},
                                           coverage_field()}),
              .handler = [&store](const Request& request) { return show_timeline(store, request); }});
}

}  // namespace etwlens::api
