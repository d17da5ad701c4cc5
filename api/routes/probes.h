#pragma once

#include "api/routing/route.h"

// The routes that reach into a running process.
namespace etwlens::api {

class HeapControl;
class IptControl;

void add_heap_control_routes(RouteTable& routes, HeapControl& heaps);
void add_ipt_control_routes(RouteTable& routes, IptControl& tracing);

}  // namespace etwlens::api
