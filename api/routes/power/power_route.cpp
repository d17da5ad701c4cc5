#include "api/routes/power/power_route.h"

#include <nlohmann/json.hpp>

#include "api/routes/analysis.h"
#include "api/routes/filters.h"
#include "storage/queries/power/power_trace.h"
#include "storage/store.h"

namespace etwlens::api {

void add_power_route(RouteTable& routes, storage::Store& store, PowerRoute route) {
  const Fields fields = route.fields + checked_answer_fields();
  routes.add({.method = "GET",
              .path = "/traces/{id}/power" + route.path,
              .summary = route.summary,
              .lane = Lane::kLong,
              .parameters = (route.takes_cpu ? processor_range_parameters() : range_parameters()) + route.parameters,
              .reply = route.item ? schema::page(*route.item, fields) : schema::object(fields),
              .errors = {ErrorCode::kTooLarge},
              .handler = [&store, question = route.question, takes_cpu = route.takes_cpu,
                          answer = std::move(route.answer)](const Request& request) -> Json {
                storage::TraceReader reader = read_trace(store, request);
                storage::PowerTrace trace(reader, requested_range(request, reader.info()),
                                          takes_cpu ? requested_processor(request, reader.info()) : std::nullopt);
                Json reply = answer(request, trace);
                if (question != nullptr) add_answer_fields(reply, reader, trace.range(), *question);
                add_unknown_layouts(reply, trace.unknown_layouts());
                return reply;
              }});
}

}  // namespace etwlens::api
