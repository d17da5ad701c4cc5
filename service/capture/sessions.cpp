#include "service/capture/sessions.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "api/log.h"
#include "api/routing/problem.h"
#include "api/routing/spelling.h"
#include "service/capture/replay/replay_source.h"
#include "storage/os/process.h"
#include "storage/store.h"

namespace etwlens::capture {
namespace {

using State = api::SessionInfo::State;

constexpr size_t kIdBytes = 8;
constexpr std::chrono::milliseconds kCancelCheckInterval(100);
constexpr std::chrono::seconds kStopPatience(60);

bool has_stopped(const std::shared_ptr<Session>& session) {
  return session->wait_until_stopped({});
}

Error always_on_is_off() {
  return {ErrorCode::kConflict, "No always-on session is configured.", "Start a session with POST /api/v1/sessions."};
}

}  // namespace

Sessions::Sessions(storage::Store& store, SessionsOptions options)
    : store_(store), options_(std::move(options)), saved_(store.folder()), always_on_obstacle_(always_on_is_off()) {}

Sessions::~Sessions() {
  stop_all({});
}

bool Sessions::start_always_on(const api::CaptureRequest& request, const storage::Retention& retention) {
  try {
    SessionSpec spec{.recorder = {.session = kAlwaysOnId, .name = kAlwaysOnId, .is_always_on = true}, .persist = true};
    spec.recorder.retention = retention;
    add_source(spec, {.capture = request});
    launch(std::move(spec), Session::IfStartFails::kKeepTrying);
    return true;
  } catch (const std::exception&) {
    const Error obstacle = api::current_error();
    log::info(fmt::format("There is no always-on session. {} {}", obstacle.detail(), obstacle.remedy()));
    const std::lock_guard lock(mutex_);
    always_on_obstacle_ = obstacle;
    return false;
  }
}

void Sessions::start_saved() {
  for (const SavedSession& saved : saved_.all()) {
    try {
      start_saved(saved);
    } catch (const std::exception& failure) {
      log::error(fmt::format("The saved session {} cannot be started. {}", saved.id, failure.what()));
    }
  }
}

// One that can no longer be planned is still listed, with its problem, so that it can be deleted.
void Sessions::start_saved(const SavedSession& saved) {
  const api::SessionRequest request = api::parse_session_request(saved.request);
  SessionSpec spec = bare_spec(saved.id, request);
  if (saved.end) spec.duration = saved.end->since(options_.time.wall());
  if (spec.duration && *spec.duration <= 0) {
    saved_.remove(saved.id);
    return;
  }
  try {
    add_source(spec, request);
  } catch (const Error& error) {
    spec.make_source = [error]() -> std::unique_ptr<Source> { throw Error(error); };
  }
  launch(std::move(spec), Session::IfStartFails::kKeepTrying);
}

api::SessionInfo Sessions::start(const api::SessionRequest& request) {
  return start_requested(bare_spec(os::random_hex(kIdBytes), request), request);
}

api::SessionInfo Sessions::start_for_rule(const api::SessionRequest& request) {
  SessionSpec spec = bare_spec(os::random_hex(kIdBytes), request);
  spec.recorder.is_by_hand = false;
  return start_requested(std::move(spec), request);
}

api::SessionInfo Sessions::start_requested(SessionSpec spec, const api::SessionRequest& request) {
  const std::string id = spec.recorder.session;
  add_source(spec, request);
  if (!spec.duration) spec.duration = spec.plan.default_duration;
  if (request.persist) {
    const FileTime now = options_.time.wall();
    saved_.add({id, request.json, spec.duration ? std::optional(now.plus(*spec.duration)) : std::nullopt});
  }
  try {
    return start(std::move(spec));
  } catch (const std::exception&) {
    saved_.remove(id);
    throw;
  }
}

api::SessionInfo Sessions::start(SessionSpec spec) {
  if (spec.recorder.session.empty()) spec.recorder.session = os::random_hex(kIdBytes);
  return launch(std::move(spec), Session::IfStartFails::kThrow)->info();
}

SessionSpec Sessions::bare_spec(const std::string& id, const api::SessionRequest& request) {
  const std::string kind = request.replay ? kReplayKind : kLiveKind;
  storage::RecorderOptions recorder{.session = id, .name = request.name.value_or(kind + '-' + id), .kind = kind};
  if (request.max_bytes) recorder.retention.max_bytes = *request.max_bytes;
  recorder.retention.max_age = request.max_age;
  const auto forget = [this, id] {
    if (!is_closing_) saved_.remove(id);
  };
  return {.recorder = recorder, .duration = request.duration, .persist = request.persist, .on_stop = forget};
}

void Sessions::add_source(SessionSpec& spec, const api::SessionRequest& request) const {
  if (request.replay) {
    const storage::TraceInfo trace = store_.trace(request.replay->trace);
    spec.recorder.made_up = trace.made_up;
    spec.recorder.reader_patience = kReplayReaderPatience;
    spec.make_source = [this, replay = api::ReplayRequest{trace.id, request.replay->speed, request.replay->loop}] {
      return make_replay_source(store_, replay, options_.time);
    };
    return;
  }
  spec.recorder.kind = kLiveKind;
  spec.plan = options_.live.make_plan(request.capture);
  if (const std::optional<Error> obstacle = options_.live.find_obstacle({})) throw Error(*obstacle);
  spec.make_source = [this, plan = spec.plan, is_always_on = spec.recorder.is_always_on] {
    return options_.live.make_source(plan, is_always_on);
  };
}

std::shared_ptr<Session> Sessions::launch(SessionSpec spec, Session::IfStartFails if_start_fails) {
  const std::lock_guard launching(launch_mutex_);
  if (is_closing_) throw Error(ErrorCode::kCancelled, "The service is stopping.", "Try again when it has started.");
  make_room();
  spec.recorder.retention.min_free_bytes = options_.min_free_bytes;
  auto session = std::make_shared<Session>(store_, std::move(spec), options_.time, if_start_fails);
  const std::lock_guard lock(mutex_);
  sessions_.push_back(session);
  if (is_closing_) session->request_stop(Session::kServiceStopped);
  return session;
}

void Sessions::make_room() {
  const std::lock_guard lock(mutex_);
  const auto stopped = static_cast<size_t>(std::ranges::count_if(sessions_, has_stopped));
  if (sessions_.size() - stopped >= kMaxRunning) {
    throw Error(ErrorCode::kConflict, fmt::format("{} sessions are running, and no more can.", kMaxRunning),
                "Stop one with DELETE /api/v1/sessions/ID. GET /api/v1/sessions lists them.");
  }
  if (stopped < kMaxStoppedShown) return;
  const auto oldest = std::ranges::find_if(sessions_, has_stopped);
  lost_by_forgotten_ += (*oldest)->info().lost;
  sessions_.erase(oldest);
}

api::SessionInfo Sessions::stop(const std::string& id, const Progress& progress) {
  const std::shared_ptr<Session> session = find(id);
  session->request_stop("It was stopped on request.");  // first, as this works on a full disk too
  saved_.remove(id);
  const auto deadline = std::chrono::steady_clock::now() + kStopPatience;
  while (!session->wait_until_stopped(kCancelCheckInterval)) {
    progress.check();
    if (std::chrono::steady_clock::now() < deadline) continue;
    throw Error(ErrorCode::kDeadline, "The session is still stopping.",
                fmt::format("GET /api/v1/sessions/{} shows when it has stopped.", id));
  }
  return session->info();
}

api::SessionInfo Sessions::session(const std::string& id) const {
  return find(id)->info();
}

std::vector<api::SessionInfo> Sessions::sessions() const {
  std::vector<api::SessionInfo> infos;
  for (const auto& session : all()) infos.push_back(session->info());
  return infos;
}

api::CaptureStatus Sessions::status() const {
  api::CaptureStatus status;
  for (const Description& source : all_sources()) {
    status.sources.push_back({std::string(source.name), options_.live.find_obstacle(source.name)});
  }
  const std::lock_guard lock(mutex_);
  status.lost = lost_by_forgotten_;
  status.always_on_obstacle = always_on_obstacle_;
  for (const auto& session : sessions_) {
    api::SessionInfo info = session->info();
    status.lost += info.lost;
    if (info.is_always_on) status.always_on_obstacle = info.problem;
    if (info.state != State::kStopped) {
      status.sessions.push_back(std::move(info));
    } else if (info.is_always_on) {
      status.always_on_obstacle.emplace(ErrorCode::kConflict, info.stop_reason, "Restart the service.");
    }
  }
  return status;
}

void Sessions::trigger_heap_snapshot(const std::string& trace, uint32_t pid) {
  find_recording(trace)->trigger_heap_snapshot(pid);
}

void Sessions::add_events(const std::string& trace, std::span<const Event> events) {
  find_recording(trace)->add_events(events);
}

void Sessions::suspend() {
  for (const auto& session : all()) session->suspend();
}

void Sessions::resume() {
  for (const auto& session : all()) session->resume();
}

void Sessions::catch_up() {
  for (const auto& session : all()) session->catch_up();
}

bool Sessions::stop_all(std::chrono::nanoseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  is_closing_ = true;
  const std::vector<std::shared_ptr<Session>> sessions = all();
  for (const auto& session : sessions) session->request_stop(Session::kServiceStopped);
  return std::ranges::all_of(sessions, [deadline](const auto& session) {
    return session->wait_until_stopped(deadline - std::chrono::steady_clock::now());
  });
}

std::vector<std::shared_ptr<Session>> Sessions::all() const {
  const std::lock_guard lock(mutex_);
  return sessions_;
}

std::shared_ptr<Session> Sessions::find(const std::string& id) const {
  const std::lock_guard lock(mutex_);
  if (const auto found = std::ranges::find(sessions_, id, &Session::id); found != sessions_.end()) return *found;
  throw Error(ErrorCode::kNotFound, fmt::format("There is no session {}.", api::in_quotes(id)),
              "GET /api/v1/sessions lists them. One that has stopped is forgotten when the service restarts.");
}

std::shared_ptr<Session> Sessions::find_recording(const std::string& trace) const {
  const storage::TraceInfo info = store_.trace(trace);
  if (info.state == storage::TraceState::kRecording) return find(info.session);
  throw Error(ErrorCode::kConflict, fmt::format("The trace {} is not recording.", info.id),
              "Use the trace `live`, or that of a running session.");
}

}  // namespace etwlens::capture
