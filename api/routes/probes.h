#pragma once

#include "api/routing/route.h"

// The routes that reach into a running process, or into the kernel.
namespace etwlens::storage {
class Store;
}

namespace etwlens::api {

class DumpControl;
class HeapControl;
class IptControl;
class WaitControl;

// What can go wrong with a running process.
inline std::vector<ErrorCode> process_errors() {
  return {ErrorCode::kNotFound, ErrorCode::kConflict, ErrorCode::kDeadline, ErrorCode::kTooLarge,
          ErrorCode::kUnsupported};
}

void add_heap_control_routes(RouteTable& routes, storage::Store& store, HeapControl& heaps);
void add_heap_hunt_routes(RouteTable& routes, storage::Store& store, HeapControl& heaps);
void add_ipt_control_routes(RouteTable& routes, IptControl& tracing);
void add_live_wait_routes(RouteTable& routes, WaitControl& control);
void add_dump_capture_routes(RouteTable& routes, storage::Store& store, DumpControl& control);

}  // namespace etwlens::api
