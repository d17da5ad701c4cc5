#include "service/capture/session.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "api/log.h"
#include "api/routing/problem.h"

namespace etwlens::capture {
namespace {

constexpr Nanos kPollInterval = kNanosPerSecond;
constexpr Nanos kNewTraceRetryDelay = 10 * kNanosPerSecond;

void warn_of_silence(const Plan& plan, api::SessionInfo& session) {
  for (const api::SessionInfo::Source& source : session.sources) {
    const auto planned = std::ranges::find(plan.sources, source.name, &PlannedSource::name);
    if (source.events > 0 || planned == plan.sources.end() || !planned->speaks_soon) continue;
    session.warnings.push_back(
        fmt::format("No event has come from the source {}. `etwlens doctor` tests whether this machine can record it.",
                    source.name));
  }
}

}  // namespace

Session::Session(storage::Store& store, SessionSpec spec, TimeSource time, IfStartFails if_start_fails)
    : store_(store),
      spec_(std::move(spec)),
      time_(std::move(time)),
      started_(time_.wall()),
      started_steady_(time_.steady()),
      session_time_(time_) {
  for (const PlannedSource& source : spec_.plan.sources) logbook_.count_received(source.name, 0);
  if (if_start_fails == IfStartFails::kThrow) {
    start_source();
  } else {
    try_to_start_source();
  }
  thread_ = std::thread([this] { supervise(); });
}

Session::~Session() {
  request_stop(kServiceStopped);
  thread_.join();
}

// The state is read first, so that the counts of a stopped session are its final ones.
api::SessionInfo Session::info() const {
  using State = api::SessionInfo::State;
  std::unique_lock lock(mutex_);
  const State unless_stopped = problem_ ? State::kRestarting : State::kRunning;
  api::SessionInfo session{.id = id(),
                           .kind = spec_.recorder.kind,
                           .state = stopped_ ? State::kStopped : unless_stopped,
                           .is_always_on = spec_.recorder.is_always_on,
                           .persist = spec_.persist,
                           .started = started_,
                           .stopped = stopped_,
                           .duration = spec_.duration,
                           .max_bytes = spec_.recorder.retention.max_bytes,
                           .max_age = spec_.recorder.retention.max_age,
                           .restarts = restarts_,
                           .ignored = spec_.plan.ignored,
                           .problem = stopped_ ? std::nullopt : problem_,
                           .stop_reason = stopped_ ? *stop_reason_ : ""};
  const bool has_had_time = stopped_ || time_.steady() - started_steady_ >= kLongestSilence;
  lock.unlock();
  session.queued_bytes = queue_.used_bytes();
  logbook_.describe(session);
  if (has_had_time && !session.trace.empty()) warn_of_silence(spec_.plan, session);
  return session;
}

void Session::request_stop(const std::string& reason) {
  const std::lock_guard lock(mutex_);
  if (!stop_reason_) stop_reason_ = reason;
  changed_.notify_all();
}

bool Session::wait_until_stopped(std::chrono::nanoseconds patience) const {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, patience, [this] { return stopped_.has_value(); });
}

void Session::catch_up() {
  const std::lock_guard control(control_mutex_);
  attend();
  if (writer_) writer_->flush();
}

void Session::suspend() {
  const std::lock_guard control(control_mutex_);
  if (!source_) return;
  or_warn([this] { source_->suspend(); });
  writer_->flush();
}

void Session::resume() {
  const std::lock_guard control(control_mutex_);
  if (!source_) return;
  or_warn([this] { writer_->anchor_now(); });
  or_warn([this] { source_->resume(); });
}

void Session::trigger_heap_snapshot(uint32_t pid) {
  const std::lock_guard control(control_mutex_);
  require_source();
  source_->trigger_heap_snapshot(pid);
}

void Session::add_events(std::span<const Event> events) {
  const std::lock_guard control(control_mutex_);
  require_source();
  writer_->add_now(events);
}

void Session::note_kernel_loss(uint64_t events, uint64_t buffers) {
  if (events == 0 && buffers == 0) return;
  logbook_.note_loss({storage::LossStage::kKernel, since_last_poll(), events, buffers});
}

void Session::interrupted(const std::string& reason) {
  const std::lock_guard lock(mutex_);
  interruption_ = reason;
  changed_.notify_all();
}

void Session::supervise() {
  while (wait_for_next_round()) {
    const std::lock_guard control(control_mutex_);
    attend();
  }
  {
    const std::lock_guard control(control_mutex_);
    if (source_) {
      stop_source();
    } else if (writer_) {
      note_outage();
    }
    writer_.reset();
    queue_.close();
    if (spec_.on_stop) or_warn(spec_.on_stop);
  }
  const std::lock_guard lock(mutex_);
  stopped_ = time_.wall();
  log::info(fmt::format("The session {} has stopped. {}", id(), *stop_reason_));
  changed_.notify_all();
}

// False when it is time to stop.
bool Session::wait_for_next_round() {
  const Nanos left = spec_.duration.value_or(kMaxNanos) - (time_.steady() - started_steady_);
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, std::chrono::nanoseconds(std::clamp<Nanos>(left, 0, kPollInterval)),
                    [this] { return stop_reason_ || interruption_; });
  return !stop_reason_;
}

void Session::attend() {
  if (spec_.duration && time_.steady() - started_steady_ >= *spec_.duration) request_stop("Its duration has passed.");
  std::unique_lock lock(mutex_);
  if (stop_reason_) return;
  const std::optional<std::string> interruption = std::exchange(interruption_, std::nullopt);
  lock.unlock();

  if (interruption && source_) {
    stop_source();
    logbook_.warn(*interruption + " Events are missing until it was started again.");
    if (time_.steady() - source_started_ >= kLongestRetryDelay) retry_delay_ = kFirstRetryDelay;
    plan_retry({ErrorCode::kConflict, *interruption, "Wait: etwlens starts it again by itself."});
  }
  if (!source_ && time_.steady() >= retry_due_) try_to_start_source();
  if (source_) poll_source();
}

void Session::start_source() {
  {
    const std::lock_guard lock(mutex_);
    interruption_.reset();  // an earlier source's
  }
  if (!writer_) queue_.open(spec_.queue_bytes);
  std::unique_ptr<Source> source = spec_.make_source();
  const RecordingInfo recording = source->start(*this);
  source_ = std::move(source);
  source_started_ = time_.steady();
  if (writer_) {
    writer_->change_source(recording, session_time_.follow(source_.get()));
    return;
  }
  session_time_.begin_with(*source_);
  new_trace_due_ = source_started_ + kTraceLifetime;
  try {
    writer_.emplace(Writer::Context{store_, spec_, time_, queue_, logbook_, [this] { return session_time_.now(); }},
                    recording);
  } catch (const std::exception&) {
    queue_.close();  // nobody would make room for a source that is waiting
    stop_source();
    throw;
  }
  log::info(fmt::format("The session {} has started.", id()));
}

void Session::try_to_start_source() {
  const bool is_restart = writer_.has_value();
  try {
    start_source();
  } catch (const std::exception&) {
    plan_retry(api::current_error());
    return;
  }
  if (is_restart) note_outage();
  const std::lock_guard lock(mutex_);
  problem_.reset();
  restarts_ += is_restart ? 1 : 0;
}

// The queue is paused afterwards, since the next source's events cannot be timed before its clocks are known.
void Session::stop_source() {
  or_warn([this] { source_->stop(); });
  if (writer_) writer_->flush();
  queue_.set_paused(true);
  session_time_.follow(nullptr);
  source_.reset();
}

void Session::plan_retry(const Error& problem) {
  retry_due_ = time_.steady() + retry_delay_;
  retry_delay_ = std::min(2 * retry_delay_, kLongestRetryDelay);
  const std::lock_guard lock(mutex_);
  if (!problem_ || problem_->detail() != problem.detail()) {
    log::warning(fmt::format("The session {} is not recording. {} {}", id(), problem.detail(), problem.remedy()));
  }
  problem_ = problem;
}

TimeRange Session::since_last_poll() const {
  const Nanos from = polled_at_;
  return {from, std::max(from, session_time_.now()) + 1};
}

// How much was missed is unknown.
void Session::note_outage() {
  logbook_.note_loss({.stage = storage::LossStage::kKernel, .range = since_last_poll()});
}

void Session::poll_source() {
  const Nanos now = session_time_.now();
  or_warn([this] { source_->poll(); });
  polled_at_ = now;
  if (time_.steady() < new_trace_due_) return;
  new_trace_due_ = time_.steady() + kNewTraceRetryDelay;
  or_warn([this] {
    writer_->begin_new_trace();
    new_trace_due_ = time_.steady() + kTraceLifetime;
    source_->request_rundowns();
  });
}

void Session::require_source() const {
  if (source_) return;
  throw Error(ErrorCode::kConflict, fmt::format("The session {} is not recording at the moment.", id()),
              fmt::format("GET /api/v1/sessions/{} says why.", id()));
}

void Session::or_warn(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception&) {
    const Error error = api::current_error();
    logbook_.warn(error.detail() + ' ' + error.remedy());
  }
}

}  // namespace etwlens::capture
