#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/ipt_control.h"
#include "api/routes/probes.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"
#include "decoder/base/text.h"

namespace etwlens::api {
namespace {

uint32_t id_in_path(const Request& request, std::string_view name) {
  const std::optional<uint64_t> id = parse_unsigned(request.path(name));
  if (id && *id <= UINT32_MAX) return static_cast<uint32_t>(*id);
  throw Error(ErrorCode::kInvalidArgument, fmt::format("The {} in the path is not a 32-bit number.", name),
              "Write it as Task Manager shows it, such as 1234.");
}

Field kind_field() {
  return {"kind", schema::choice({"trace", "stop"}), "Trace only inside it, or stop a thread's trace on entering it."};
}

Fields filter_parameters() {
  const Schema filter = schema::object({{"module", schema::text(), "A loaded module, such as app.exe."},
                                        {"start", schema::address(), "Or the first address of a range."},
                                        {"end", schema::address(), "The first address past the range."},
                                        with_default(kind_field(), "trace")});
  return {{"modules", schema::array(schema::text()), "Trace only inside these loaded modules."},
          {"filters", schema::array(filter), "Ranges too. With modules, a processor takes two or four in all."}};
}

std::vector<IptFilter> requested_filters(const Request& request) {
  std::vector<IptFilter> filters;
  for (const std::string& module : request.get<std::vector<std::string>>("modules")) {
    filters.push_back({.module = module});
  }
  for (const Arguments& given : request.get<std::vector<Arguments>>("filters")) {
    if (given.has("module") == given.has("start") || given.has("start") != given.has("end")) {
      throw Error(ErrorCode::kInvalidArgument, "A filter needs either a module, or a start and an end.",
                  R"(Write it as {"module": "app.exe"} or {"start": "0x401000", "end": "0x402000"}.)");
    }
    const bool stops = given.get<std::string>("kind") == "stop";
    filters.push_back({stops ? IptFilter::Kind::kStopOnEntry : IptFilter::Kind::kTraceInside,
                       given.find<std::string>("module").value_or(""), given.find<uint64_t>("start").value_or(0),
                       given.find<uint64_t>("end").value_or(0)});
  }
  return filters;
}

Schema traced_schema() {
  const Schema filter = schema::object({kind_field(),
                                        {"module", nullable_text(), "The module that the range was taken from."},
                                        {"start", schema::address(), "Its first address."},
                                        {"end", schema::address(), "The first address past it."}});
  return schema::named(
      "TracedProcess",
      schema::object({{"pid", schema::integer(), "The process."},
                      {"process", schema::text(), "Its name."},
                      {"buffer_kb", schema::integer(), "The size of each thread's ring."},
                      {"filters", schema::array(filter), "Those of all its threads."},
                      {"filter_problem", nullable_text(), "Why some new thread is not filtered, if one is not."}}));
}

Json traced_json(const TracedProcess& traced) {
  Json filters = Json::array();
  for (const IptFilter& filter : traced.filters) {
    filters.push_back({{"kind", filter.kind == IptFilter::Kind::kStopOnEntry ? "stop" : "trace"},
                       {"module", text_or_null(filter.module)},
                       {"start", hex_address(filter.start)},
                       {"end", hex_address(filter.end)}});
  }
  return {{"pid", traced.pid},
          {"process", traced.name},
          {"buffer_kb", traced.buffer_kb},
          {"filters", std::move(filters)},
          {"filter_problem", text_or_null(traced.filter_problem)}};
}

void add_process_tracing_routes(RouteTable& routes, IptControl& tracing) {
  const Fields parameters = {
      required({"pid", schema::integer(0, UINT32_MAX), "A running process."}),
      with_default({"buffer_kb", schema::integer(kMinRingKb, kMaxRingKb), "Each thread's ring: a power of two."},
                   "256")};
  routes.add({.method = "POST",
              .path = "/ipt/processes",
              .summary = "Start Intel PT for the user-mode code of a process",
              .description = "Each thread keeps its latest branches in a ring, until it exits or the service stops.",
              .parameters = parameters + filter_parameters(),
              .body = Body::json(),
              .status = 201,
              .reply = traced_schema(),
              .errors = process_errors(),
              .handler = [&tracing](const Request& request) {
                return traced_json(tracing.start(request.get<uint32_t>("pid"), request.get<uint32_t>("buffer_kb"),
                                                 requested_filters(request), request.progress()));
              }});
  routes.add(
      {.method = "GET",
       .path = "/ipt/processes",
       .summary = "List the processes that etwlens is tracing",
       .reply = schema::page(traced_schema()),
       .errors = {ErrorCode::kUnsupported},
       .handler = [&tracing](const Request& request) { return page_of(request, tracing.traced(), traced_json); }});
  routes.add({.method = "DELETE",
              .path = "/ipt/processes/{pid}",
              .summary = "Stop tracing a process, and discard its rings",
              .status = 204,
              .errors = process_errors(),
              .handler = [&tracing](const Request& request) {
                tracing.stop(id_in_path(request, "pid"), request.progress());
                return Reply();
              }});
  routes.add({.method = "POST",
              .path = "/ipt/processes/{pid}/filters",
              .summary = "Replace the address filters of a traced process",
              .description = "They hold for all its threads, later ones too. Give none to trace everything.",
              .parameters = filter_parameters(),
              .body = Body::json(),
              .reply = traced_schema(),
              .errors = process_errors(),
              .handler = [&tracing](const Request& request) {
                return traced_json(
                    tracing.set_filters(id_in_path(request, "pid"), requested_filters(request), request.progress()));
              }});
}

void add_thread_route(RouteTable& routes, IptControl& tracing, bool on) {
  routes.add({.method = "POST",
              .path = fmt::format("/ipt/processes/{{pid}}/threads/{{tid}}/{}", on ? "resume" : "pause"),
              .summary = on ? "Go on tracing a thread" : "Pause a thread's tracing, so that its ring keeps what it has",
              .reply = schema::object({{"was_tracing", schema::boolean(), "Its state before the call."}}),
              .errors = process_errors(),
              .handler = [&tracing, on](const Request& request) {
                return Json{
                    {"was_tracing", tracing.set_thread_tracing(id_in_path(request, "pid"), id_in_path(request, "tid"),
                                                               on, request.progress())}};
              }});
}

void add_read_route(RouteTable& routes, IptControl& tracing) {
  routes.add({.method = "POST",
              .path = "/ipt/processes/{pid}/traces",
              .summary = "Read the rings of a traced process into a new trace",
              .description = "It has a ProcessorTrace event for each thread that has run. Tracing goes on.",
              .lane = Lane::kLong,
              .parameters = {{"name", schema::text(), "What to call the trace; by default ipt-PID."}},
              .body = Body::json(),
              .status = 201,
              .reply = schema::object({{"trace", schema::text(), "The new trace's id."},
                                       {"name", schema::text(), "Its name."},
                                       {"warnings", schema::array(schema::text()), "What it lacks."}}),
              .errors = process_errors(),
              .handler = [&tracing](const Request& request) {
                const storage::TraceInfo trace =
                    tracing.read(id_in_path(request, "pid"), request.find<std::string>("name"), request.progress());
                return Json{{"trace", trace.id}, {"name", trace.name}, {"warnings", trace.warnings}};
              }});
}

}  // namespace

void add_ipt_control_routes(RouteTable& routes, IptControl& tracing) {
  add_process_tracing_routes(routes, tracing);
  add_thread_route(routes, tracing, false);
  add_thread_route(routes, tracing, true);
  add_read_route(routes, tracing);
}

}  // namespace etwlens::api
