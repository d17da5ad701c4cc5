#include <nlohmann/json.hpp>

#include "api/dump_control.h"
#include "api/routes/filters.h"
#include "api/routes/probes.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"
#include "storage/queries/dump/captured.h"
#include "storage/store.h"

namespace etwlens::api {
namespace {

Schema captured_dump_schema() {
  return schema::named(
      "CapturedDump",
      schema::object({{"trace", schema::text(), "The dump's own trace, which a decode takes as `dump`."},
                      {"name", schema::text(), "Its name."},
                      {"time", schema::time(), "When it was taken."},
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
                return page_of(request, storage::dumps_tied_to(store, requested_trace(store, request)),
                               captured_dump_json);
              }});
}

}  // namespace etwlens::api
