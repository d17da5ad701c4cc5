#include "api/routes/waits/routes.h"

#include <nlohmann/json.hpp>

#include "api/routes/analysis.h"
#include "api/routes/filters.h"
#include "api/routes/resources.h"
#include "api/routes/values.h"
#include "api/routes/waits/reply.h"
#include "api/routing/paging.h"
#include "storage/queries/dump/captured.h"
#include "storage/queries/waits/question.h"
#include "storage/queries/waits/scene.h"

namespace etwlens::api {
namespace {

Json stored_wait_chains(storage::Store& store, const Request& request) {
  storage::TraceReader reader = store.read(request.path("id"), request.progress());
  const storage::TraceInfo& trace = reader.info();
  const storage::StoredWaits found = storage::waits_in_trace(reader, requested_time(request, "at", trace));
  Json reply = wait_chains_json(request, found.scene,
                                {found.is_from_dump ? "dump" : "events", found.ts, trace.time_at(found.ts)});
  add_answer_fields(reply, reader, {trace.first_ts, found.ts + 1}, storage::kWaitChainQuestion);
  if (found.is_from_dump) reply["not_recorded"] = Json();
  return reply;
}

Schema captured_dump_schema() {
  return schema::named(
      "CapturedDump",
      schema::object({{"trace", schema::text(), "The dump's own trace, which a decode takes as `dump`."},
                      {"name", schema::text(), "Its name."},
                      {"time", schema::text(), "When it was taken, in RFC 3339."},
                      {"bytes", schema::integer(), "Its size on disk."},
                      {"pid", nullable_integer(), "The process, or null for the kernel."},
                      {"process", nullable_text(), "Its name."},
                      {"tied_to", schema::array(schema::text()), "The traces that list it."},
                      {"warnings", schema::array(schema::text()), "What it lacks."}}));
}

Json captured_dump_json(const storage::TraceInfo& dump) {
  const storage::DumpOrigin origin = storage::DumpOrigin::of(dump);
  return {{"trace", dump.id},
          {"name", dump.name},
          {"time", dump.time_at(dump.last_ts).to_string()},
          {"bytes", dump.bytes},
          {"pid", integer_or_null(origin.pid)},
          {"process", text_or_null(origin.process)},
          {"tied_to", origin.tied_to},
          {"warnings", dump.warnings}};
}

DumpedMemory requested_dumped_memory(const Request& request) {
  const auto memory = request.get<std::string>("memory");
  if (memory == "full") return DumpedMemory::kFull;
  return memory == "code" ? DumpedMemory::kCode : DumpedMemory::kStacks;
}

void add_capture_route(RouteTable& routes, Route route,
                       std::function<storage::TraceInfo(const Request&, const DumpRequest&)> take) {
  route.method = "POST";
  route.lane = Lane::kLong;
  route.parameters = route.parameters + Fields{{"name", schema::text(), "What to call the dump's trace."},
                                               {"trace", schema::text(), "One to tie it to, besides those recording."}};
  route.body = Body::json();
  route.status = 201;
  route.reply = captured_dump_schema();
  route.errors = {ErrorCode::kNotFound, ErrorCode::kBusy, ErrorCode::kDeadline, ErrorCode::kDiskFull,
                  ErrorCode::kUnsupported};
  route.handler = [take = std::move(take)](const Request& request) {
    return captured_dump_json(take(request, {request.find<std::string>("name"), request.find<std::string>("trace")}));
  };
  routes.add(std::move(route));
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

void add_dump_capture_routes(RouteTable& routes, storage::Store& store, DumpControl& control) {
  add_capture_route(routes,
                    {.path = "/dumps/process",
                     .summary = "Dump a running process into a new trace",
                     .description = "The process stands still while it is written.",
                     .parameters = {required({"pid", schema::integer(0, UINT32_MAX), "The process."}),
                                    with_default({"memory", schema::choice({"stacks", "code", "full"}),
                                                  "Its threads' stacks; its modules' code too; or all of it."},
                                                 "code")}},
                    [&control](const Request& request, const DumpRequest& wanted) {
                      return control.dump_process(request.get<uint32_t>("pid"), requested_dumped_memory(request),
                                                  wanted, request.progress());
                    });
  add_capture_route(routes,
                    {.path = "/dumps/kernel",
                     .summary = "Dump the running kernel into a new trace",
                     .description = "It takes the setting allow_kernel_dumps. The machine stands still for a moment."},
                    [&control](const Request& request, const DumpRequest& wanted) {
                      return control.dump_kernel(wanted, request.progress());
                    });
  routes.add({.method = "GET",
              .path = "/traces/{id}/dumps",
              .summary = "List the dumps that were taken while a trace recorded, oldest first",
              .reply = schema::page(captured_dump_schema()),
              .handler = [&store](const Request& request) {
                return page_of(request, storage::dumps_tied_to(store, request.path("id")), captured_dump_json);
              }});
}

}  // namespace etwlens::api
