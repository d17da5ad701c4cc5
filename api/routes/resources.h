#pragma once

#include "api/routing/route.h"

namespace etwlens::storage {
class Store;
}

namespace etwlens::api {

// Every route over what is stored.
void add_resource_routes(RouteTable& routes, storage::Store& store);

// One a file.
void add_trace_routes(RouteTable& routes, storage::Store& store);
void add_overview_routes(RouteTable& routes, storage::Store& store);
void add_export_routes(RouteTable& routes, storage::Store& store);
void add_event_routes(RouteTable& routes, storage::Store& store);
void add_event_stream_routes(RouteTable& routes, storage::Store& store);
void add_count_routes(RouteTable& routes, storage::Store& store);
void add_process_routes(RouteTable& routes, storage::Store& store);
void add_query_routes(RouteTable& routes, storage::Store& store);
void add_artifact_routes(RouteTable& routes, storage::Store& store);
void add_ipt_routes(RouteTable& routes, storage::Store& store);
void add_ipt_code_routes(RouteTable& routes, storage::Store& store);
void add_dump_routes(RouteTable& routes, storage::Store& store);
void add_heap_routes(RouteTable& routes, storage::Store& store);
void add_power_routes(RouteTable& routes, storage::Store& store);
void add_interrupt_routes(RouteTable& routes, storage::Store& store);
void add_symbol_routes(RouteTable& routes, storage::Store& store);
void add_cpu_routes(RouteTable& routes, storage::Store& store);
void add_io_routes(RouteTable& routes, storage::Store& store);
void add_wait_routes(RouteTable& routes, storage::Store& store);
void add_bundle_routes(RouteTable& routes, storage::Store& store);

}  // namespace etwlens::api
