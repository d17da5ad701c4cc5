
#include <nlohmann/json.hpp>

#include "api/routes/analysis.h"
#include "api/routes/filters.h"
#include "api/routes/probes.h"
#include "api/routes/resources.h"
#include "api/routes/waits/reply.h"
#include "api/wait_control.h"
#include "storage/queries/waits/question.h"
#include "storage/queries/waits/scene.h"

namespace etwlens::api {
namespace {

Json stored_wait_chains(storage::Store& store, const Request& request) {
  storage::TraceReader reader = read_trace(store, request);
  const storage::TraceInfo& trace = reader.info();
  const storage::StoredWaits found = storage::waits_in_trace(reader, requested_time(request, "at", trace));
  Json reply = wait_chains_json(request, found.scene,
                                {found.is_from_dump ? "dump" : "events", found.ts, trace.time_at(found.ts)});
  add_answer_fields(reply, reader, {trace.first_ts, found.ts + 1}, storage::kWaitChainQuestion);
  if (found.is_from_dump) reply["not_recorded"] = Json();
  return reply;
}

}  // namespace

void add_wait_routes(RouteTable& routes, storage::Store& store) {
  routes.add({.method = "GET",
              .path = "/traces/{id}/waits",
              .summary = "Show who waits for whom, from ALPC events or a kernel dump",
              .lane = Lane::kLong,
              .parameters =
                  Fields{{"at", schema::time(), "The moment; by default the trace's end."}} + wait_chain_parameters(),
              .reply = wait_chains_schema(answer_fields()),
              .errors = {ErrorCode::kConflict},
              .handler = [&store](const Request& request) { return stored_wait_chains(store, request); }});
}

void add_live_wait_routes(RouteTable& routes, WaitControl& control) {
  routes.add({.method = "POST",
              .path = "/waits",
              .summary = "Show who waits for whom on this machine now",
              .description = "It asks Windows' Wait Chain Traversal about each waiting thread; `pid` makes it quick.",
              .lane = Lane::kLong,
              .parameters = wait_chain_parameters(),
              .body = Body::json(),
              .reply = wait_chains_schema(),
              .errors = {ErrorCode::kNotFound, ErrorCode::kBusy, ErrorCode::kUnsupported},
              .handler = [&control](const Request& request) {
                const waits::Scene scene = control.traverse(request.find<uint32_t>("pid"), request.progress());
                return wait_chains_json(request, scene, {.source = "live", .time = FileTime::now()});
              }});
}

}  // namespace etwlens::api
