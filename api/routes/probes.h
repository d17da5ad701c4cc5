#pragma once

#include "api/routing/route.h"

// The routes that reach into a running process.
namespace etwlens::storage {
class Store;
}

namespace etwlens::api {

class HeapControl;
class IptControl;

void add_heap_control_routes(RouteTable& routes, storage::Store& store, HeapControl& heaps);
void add_heap_hunt_routes(RouteTable& routes, storage::Store& store, HeapControl& heaps);
void add_ipt_control_routes(RouteTable& routes, IptControl& tracing);

}  // namespace etwlens::api
