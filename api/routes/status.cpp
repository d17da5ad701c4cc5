#include "api/routes/status.h"

#include <algorithm>
#include <chrono>

#include <nlohmann/json.hpp>

#include "api/routes/forwarding.h"
#include "api/routes/metrics.h"
#include "api/routes/sessions.h"
#include "api/routing/openapi.h"
#include "api/routing/problem.h"
#include "storage/os/folder.h"
#include "storage/os/process.h"

namespace etwlens::api {
namespace {

#ifdef _WIN32
constexpr std::string_view kPlatform = "windows";
#else
constexpr std::string_view kPlatform = "linux";
#endif

std::vector<RouteTag> route_tags() {
  return {{"Service", {}},
          {"Access", {"sign-in", "sign-in-codes", "tokens"}},
          {"Jobs", {"jobs"}},
          {"Traces", {"traces", "overview", "export", "bundle"}},
          {"Recording", {"sessions", "profiles"}},
          {"Events", {"events", "event-types", "timeline", "processes", "threads", "modules"}},
          {"SQL", {"query", "tables"}},
          {"Symbols", {"artifacts", "symbols"}},
          {"Intel PT", {"ipt"}},
          {"Heap", {"heap"}},
          {"CPU", {"cpu"}},
          {"Power and interrupts", {"power", "interrupts"}},
          {"I/O", {"network", "disk", "files", "hard-faults", "registry"}},
          {"Dumps and waits", {"dump", "dumps", "faults", "waits"}},
          {"Rules", {"rules", "rule-choices", "firings"}}};
}

struct Start {
  FileTime time = FileTime::now();
  std::chrono::steady_clock::time_point tick = std::chrono::steady_clock::now();
};

ServiceFigures gather(const StatusSources& sources, const Start& start) {
  return {.started = start.time,
          .uptime = std::chrono::nanoseconds(std::chrono::steady_clock::now() - start.tick).count(),
          .capture = sources.capture(),
          .forwarding = sources.forwarding(),
          .usage = os::process_usage(),
          .disk_bytes = os::folder_size(sources.data_folder),
          .disk_free_bytes = os::free_space(sources.data_folder),
          .active_calls = sources.lanes[Lane::kQuick].places_taken() + sources.lanes[Lane::kLong].places_taken(),
          .streams = sources.lanes[Lane::kStream].places_taken(),
          .tallies = sources.traffic.tallies()};
}

Schema status_schema() {
  using namespace schema;
  const Schema source = object({{"name", text(), "As a session names it."},
                                {"available", boolean(), "Whether it can be recorded here."},
                                {"reason", nullable(text()), "Why not."},
                                {"remedy", nullable(text()), "What to do instead."}});
  const Schema always_on = object({{"recording", boolean(), "Whether the trace called live is growing."},
                                   {"session", nullable(text()), "Its session, unless that has stopped."},
                                   {"trace", nullable(text()), "That session's newest trace."},
                                   {"reason", nullable(text()), "Why it is not recording."},
                                   {"remedy", nullable(text()), "What to do."}});
  const Schema cost = object({{"cpu_ns", integer(), "Processor time used."},
                              {"cpu_percent", number(), "The same as a share of one core since the start."},
                              {"memory_bytes", integer(), "Resident now."},
                              {"peak_memory_bytes", integer(), "The most that has been resident."},
                              {"disk_bytes", integer(), "The size of the data folder."},
                              {"disk_free_bytes", integer(), "Free on its disk."}});
  const Schema work = object({{"active", integer(), "Calls that are running or waiting."},
                              {"streams", integer(), "Event streams that are open."},
                              {"refused", integer(), "Calls that got 429 since the start."}});
  return object(
      {{"version", text(), "Of etwlens."},
       {"platform", choice({"windows", "linux"}), "What it runs on."},
       {"started", schema::time(), "When the service started."},
       {"uptime_ns", integer(), "How long ago that was."},
       {"sources", array(source), "What a live session can record."},
       {"always_on", always_on, "The session that records all the time."},
       {"sessions", array(session_schema()), "Those that have not stopped."},
       {"lost", capture_loss_schema(), "Live events lost since the start. An imported trace reports its own."},
       {"forwarding", forwarding_schema(), "The sending of rows to ClickHouse."},
       {"cost", cost, "What the service itself uses."},
       {"work", work, "How busy it is."}});
}

Json always_on_json(const CaptureStatus& capture) {
  const auto session = std::ranges::find_if(capture.sessions, &SessionInfo::is_always_on);
  const bool has_session = session != capture.sessions.end();
  const std::optional<Error>& obstacle = capture.always_on_obstacle;
  return {{"recording", has_session && !obstacle},
          {"session", has_session ? Json(session->id) : Json()},
          {"trace", has_session && !session->trace.empty() ? Json(session->trace) : Json()},
          {"reason", obstacle ? Json(obstacle->detail()) : Json()},
          {"remedy", obstacle ? Json(obstacle->remedy()) : Json()}};
}

Json to_json(const ServiceFigures& status) {
  Json sources = Json::array();
  for (const auto& [name, obstacle] : status.capture.sources) {
    sources.push_back({{"name", name},
                       {"available", !obstacle},
                       {"reason", obstacle ? Json(obstacle->detail()) : Json()},
                       {"remedy", obstacle ? Json(obstacle->remedy()) : Json()}});
  }
  uint64_t refused = 0;
  for (const auto& [key, tally] : status.tallies) {
    if (key.second == status_of(ErrorCode::kBusy)) refused += tally.calls;
  }
  Json sessions = Json::array();
  for (const SessionInfo& session : status.capture.sessions) sessions.push_back(session_json(session));
  return {{"version", ETWLENS_VERSION},
          {"platform", kPlatform},
          {"started", status.started.to_string()},
          {"uptime_ns", status.uptime},
          {"sources", std::move(sources)},
          {"always_on", always_on_json(status.capture)},
          {"sessions", std::move(sessions)},
          {"lost", capture_loss_json(status.capture.lost)},
          {"forwarding", forwarding_json(status.forwarding)},
          {"cost",
           {{"cpu_ns", status.usage.cpu_time},
            {"cpu_percent",
             100 * static_cast<double>(status.usage.cpu_time) / static_cast<double>(std::max<Nanos>(status.uptime, 1))},
            {"memory_bytes", status.usage.memory_bytes},
            {"peak_memory_bytes", status.usage.peak_memory_bytes},
            {"disk_bytes", status.disk_bytes},
            {"disk_free_bytes", status.disk_free_bytes}}},
          {"work", {{"active", status.active_calls}, {"streams", status.streams}, {"refused", refused}}}};
}

}  // namespace

void add_status_routes(RouteTable& routes, const StatusSources& sources) {
  const auto status = [sources, start = Start()] { return gather(sources, start); };
  routes.add_at_root({.method = "GET",
                      .path = "/healthz",
                      .summary = "Tell that the service is alive",
                      .scope = Scope::kOpen,
                      .lane = Lane::kInstant,
                      .other_types = {"text/plain"},
                      .handler = [](const Request&) { return Reply::content(kTextType, "ok\n"); }});
  routes.add_at_root({.method = "GET",
                      .path = "/metrics",
                      .summary = "Get the service's figures for Prometheus",
                      .lane = Lane::kInstant,
                      .other_types = {"text/plain"},
                      .handler = [status](const Request&) {
                        return Reply::content("text/plain; version=0.0.4; charset=utf-8", metrics_text(status()));
                      }});
  routes.add({.method = "GET",
              .path = "/status",
              .summary = "Get the version, the sources, loss and the service's own cost",
              .lane = Lane::kInstant,
              .reply = status_schema(),
              .handler = [status](const Request&) { return to_json(status()); }});
  routes.add({.method = "GET",
              .path = "/openapi.json",
              .summary = "Get this API as an OpenAPI document",
              .lane = Lane::kInstant,
              .reply = schema::map(schema::any()),
              .handler = [&routes](const Request&) { return openapi_document(routes, route_tags()); }});
}

}  // namespace etwlens::api
