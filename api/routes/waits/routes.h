#pragma once

#include "api/dump_control.h"
#include "api/routing/route.h"
#include "api/wait_control.h"

namespace etwlens::storage {
class Store;
}

// The routes that look into a hang on this machine.
namespace etwlens::api {

void add_live_wait_routes(RouteTable& routes, WaitControl& control);
void add_dump_capture_routes(RouteTable& routes, storage::Store& store, DumpControl& control);

}  // namespace etwlens::api
