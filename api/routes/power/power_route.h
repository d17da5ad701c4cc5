#pragma once

#include <functional>
#include <string>

#include "api/routing/route.h"
#include "storage/queries/overview/question.h"

namespace etwlens::storage {
class PowerTrace;
class Store;
}  // namespace etwlens::storage

namespace etwlens::api {

// A GET route below a trace's /power. The range, `cpu` and the fields that every answer has are added for it.
struct PowerRoute {
  std::string path;
  std::string summary;
  const storage::Question* question = nullptr;  // null if `answer` adds the answer's fields itself
  bool takes_cpu = true;
  Fields parameters;
  Fields fields;
  std::optional<Schema> item;  // if the reply is a page
  std::function<Json(const Request& request, storage::PowerTrace& trace)> answer;
};

void add_power_route(RouteTable& routes, storage::Store& store, PowerRoute route);

// Those about the depth and length of sleep, and what ends it.
void add_idle_routes(RouteTable& routes, storage::Store& store);

}  // namespace etwlens::api
