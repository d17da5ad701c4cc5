#pragma once

#include "api/routes/resources.h"

namespace etwlens::api {

void add_network_routes(RouteTable& routes, storage::Store& store);

}  // namespace etwlens::api
