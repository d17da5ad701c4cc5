#include "api/routes/resources.h"

namespace etwlens::api {

void add_resource_routes(RouteTable& routes, storage::Store& store) {
  add_trace_routes(routes, store);
  add_overview_routes(routes, store);
  add_export_routes(routes, store);
  add_bundle_routes(routes, store);
  add_event_routes(routes, store);
  add_event_stream_routes(routes, store);
  add_count_routes(routes, store);
  add_process_routes(routes, store);
  add_query_routes(routes, store);
  add_artifact_routes(routes, store);
  add_symbol_routes(routes, store);
  add_ipt_routes(routes, store);
  add_ipt_code_routes(routes, store);
  add_dump_routes(routes, store);
  add_wait_routes(routes, store);
  add_heap_routes(routes, store);
  add_cpu_routes(routes, store);
  add_power_routes(routes, store);
  add_interrupt_routes(routes, store);
  add_io_routes(routes, store);
}

}  // namespace etwlens::api
