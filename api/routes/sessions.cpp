#include "api/routes/sessions.h"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "api/routes/values.h"
#include "api/routing/paging.h"
#include "api/routing/problem.h"

namespace etwlens::api {
namespace {

std::string_view state_name(SessionInfo::State state) {
  if (state == SessionInfo::State::kRunning) return "running";
  return state == SessionInfo::State::kRestarting ? "restarting" : "stopped";
}

}  // namespace

Schema capture_loss_schema() {
  using namespace schema;
  return named("CaptureLoss", object({{"events", integer(), "The sum of kernel, queue and store."},
                                      {"buffers", integer(), "Whole buffers dropped by ETW."},
                                      {"kernel", integer(), "Events dropped by ETW."},
                                      {"queue", integer(), "Events that came faster than they could be stored."},
                                      {"store", integer(), "Events that could not be written to the disk."}}));
}

Json capture_loss_json(const CaptureLoss& lost) {
  return {{"events", lost.kernel + lost.queue + lost.store},
          {"buffers", lost.kernel_buffers},
          {"kernel", lost.kernel},
          {"queue", lost.queue},
          {"store", lost.store}};
}

Schema session_schema() {
  using namespace schema;
  const Schema source =
      object({{"name", text(), "The source or provider."}, {"events", integer(), "Received so far."}});
  return named("Session", object({{"id", text(), "Its id, which lasts across restarts."},
                                  {"kind", choice({"live", "replay"}), "Where its events come from."},
                                  {"trace", nullable_text(), "The id of its newest trace, once it has one."},
                                  {"state", choice({"running", "restarting", "stopped"}), "What it is doing."},
                                  {"always_on", boolean(), "Whether its trace is the one called live."},
                                  {"persist", boolean(), "Whether it starts again with the service."},
                                  {"started", schema::time(), "When it began in this run of the service."},
                                  {"stopped", nullable(schema::time()), "When it stopped."},
                                  {"stop_reason", nullable_text(), "Why it stopped."},
                                  {"duration_ns", nullable_integer(), "How long after its start it stops."},
                                  {"max_bytes", integer(), "The most that its traces take on disk."},
                                  {"max_age_ns", nullable_integer(), "The age at which events expire."},
                                  {"restarts", integer(), "How often it had to be started again."},
                                  {"problem", nullable(problem_schema()), "Why it is restarting."},
                                  {"sources", array(source), "The events received from each."},
                                  {"lost", capture_loss_schema(), "What it has lost."},
                                  {"ignored", array(text()), "What was asked for and is not done."},
                                  {"warnings", array(text()), "What is odd, such as a silent source."}}));
}

Json session_json(const SessionInfo& session) {
  Json sources = Json::array();
  for (const auto& [name, events] : session.sources) sources.push_back({{"name", name}, {"events", events}});
  const std::optional<Error>& problem = session.problem;
  return {{"id", session.id},
          {"kind", session.kind},
          {"trace", text_or_null(session.trace)},
          {"state", state_name(session.state)},
          {"always_on", session.is_always_on},
          {"persist", session.persist},
          {"started", session.started.to_string()},
          {"stopped", session.stopped ? Json(session.stopped->to_string()) : Json()},
          {"stop_reason", text_or_null(session.stop_reason)},
          {"duration_ns", integer_or_null(session.duration)},
          {"max_bytes", session.max_bytes},
          {"max_age_ns", integer_or_null(session.max_age)},
          {"restarts", session.restarts},
          {"problem", problem ? problem_json(*problem, status_of(problem->code())) : Json()},
          {"sources", std::move(sources)},
          {"lost", capture_loss_json(session.lost)},
          {"ignored", session.ignored},
          {"warnings", session.warnings}};
}

void add_session_routes(RouteTable& routes, CaptureControl& capture) {
  routes.add({.method = "POST",
              .path = "/sessions",
              .summary = "Start recording, or replaying a trace",
              .description = "With nothing to record, it records the preset `default`.",
              .parameters = session_parameters(),
              .body = Body::json(),
              .status = 201,
              .reply = session_schema(),
              .errors = {ErrorCode::kNotFound, ErrorCode::kConflict, ErrorCode::kUnsupported, ErrorCode::kDiskFull},
              .handler = [&capture](const Request& request) {
                return session_json(capture.start(read_session_request(request)));
              }});
  routes.add({.method = "GET",
              .path = "/sessions",
              .summary = "List the sessions, newest first",
              .lane = Lane::kInstant,
              .reply = schema::page(session_schema()),
              .handler = [&capture](const Request& request) {
                std::vector<SessionInfo> sessions = capture.sessions();
                std::ranges::reverse(sessions);
                return page_of(request, sessions, session_json);
              }});
  routes.add(
      {.method = "GET",
       .path = "/sessions/{id}",
       .summary = "Describe a session",
       .lane = Lane::kInstant,
       .reply = session_schema(),
       .handler = [&capture](const Request& request) { return session_json(capture.session(request.path("id"))); }});
  routes.add({.method = "DELETE",
              .path = "/sessions/{id}",
              .summary = "Stop a session, and keep its trace",
              .description = "The always-on session starts again with the service.",
              .reply = session_schema(),
              .handler = [&capture](const Request& request) {
                return session_json(capture.stop(request.path("id"), request.progress()));
              }});
}

}  // namespace etwlens::api
