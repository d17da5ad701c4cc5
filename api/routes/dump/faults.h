#pragma once

#include "api/routing/route.h"
#include "storage/store.h"

namespace etwlens::api {

void add_fault_routes(RouteTable& routes, storage::Store& store);

}  // namespace etwlens::api
