#include "service/host/life_cycle.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

#include <fmt/core.h>

#include "api/log.h"
#include "api/routing/problem.h"

namespace etwlens::host {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr uint32_t kWaitHintMs = 5000;
constexpr uint32_t kFailureExitCode = 1;
// Preshutdown gives us our own deadline. Shutdown would give all services a few seconds between them.
constexpr uint32_t kAccepted = ServiceStatus::kAcceptStop | ServiceStatus::kAcceptShutdown |
                               ServiceStatus::kAcceptPreshutdown | ServiceStatus::kAcceptPowerEvents;

// Three threads meet here: one takes Windows' controls, one does the work, and one reports to Windows, and so keeps the
// deadlines whatever the work does.
class LifeCycle {
 public:
  explicit LifeCycle(const Deadlines& deadlines) : deadlines_(deadlines) {}

  Status take(Control control, uint32_t event) {
    switch (control) {
      case Control::kStop:
      case Control::kShutdown:
      case Control::kPreshutdown: change([this] { must_stop_ = true; }); break;
      case Control::kPowerEvent: take_power_event(static_cast<PowerEvent>(event)); break;
      case Control::kInterrogate: break;
      default: return Status::kNotImplemented;
    }
    return Status::kSuccess;
  }

  void work(const HostedFactory& make) {
    std::optional<Error> failure;
    try {
      hosted_ = make();
      change([this] { has_started_ = true; });
      while (const std::optional<PowerEvent> event = next_power_event()) {
        *event == PowerEvent::kSuspend ? hosted_->suspend() : hosted_->resume();
        change([this] { power_events_.pop_front(); });
      }
      if (!hosted_->stop(deadlines_.stop * 4 / 5)) {
        log::error("A session did not stop in time, and is abandoned.");
        std::ignore = hosted_.release();
      }
      hosted_.reset();
    } catch (const std::exception&) {
      failure = api::current_error();
    }
    change([&] {
      failure_ = failure;
      has_ended_ = true;
    });
  }

  // Returns the failure, if there was one. All that is left is to report the stop.
  std::optional<Error> supervise(DispatcherApi& dispatcher) {
    if (!report_until(dispatcher, State::kStartPending, deadlines_.start, has_started_)) {
      return Error(ErrorCode::kDeadline, "The service did not start in time.",
                   "See logs\\etwlens.log in its data folder, and check the disk.");
    }
    std::unique_lock lock(mutex_);
    if (!has_started_) return failure_;
    lock.unlock();
    dispatcher.set_status({.state = State::kRunning, .accepted = kAccepted});
    lock.lock();
    changed_.wait(lock, [this] { return must_stop_ || has_ended_; });
    if (!must_stop_) return failure_;
    lock.unlock();
    // The store is made to survive a kill, and a stop that failed would be answered with a restart.
    if (!report_until(dispatcher, State::kStopPending, deadlines_.stop, has_ended_)) {
      dispatcher.report_error("Some work did not stop in time, and was abandoned. The stored traces are safe.");
    }
    return std::nullopt;
  }

 private:
  template <typename Change>
  void change(const Change& make_change) {
    const std::lock_guard lock(mutex_);
    make_change();
    changed_.notify_all();
  }

  // Windows sleeps when this returns. A resume that the user caused is told twice, so only the first word counts.
  void take_power_event(PowerEvent event) {
    if (event != PowerEvent::kSuspend && event != PowerEvent::kResumeAutomatic) return;
    change([&] { power_events_.push_back(event); });
    if (event != PowerEvent::kSuspend) return;
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, deadlines_.suspend, [this] { return power_events_.empty(); });
  }

  // Nothing when it is time to stop.
  std::optional<PowerEvent> next_power_event() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return must_stop_ || !power_events_.empty(); });
    return power_events_.empty() ? std::nullopt : std::optional(power_events_.front());
  }

  // False if the work has neither ended nor got to `goal` by the deadline.
  bool report_until(DispatcherApi& dispatcher, State pending, milliseconds patience, const bool& goal) {
    const Clock::time_point deadline = Clock::now() + patience;
    for (uint32_t checkpoint = 1; Clock::now() < deadline; ++checkpoint) {
      dispatcher.set_status({.state = pending, .checkpoint = checkpoint, .wait_hint_ms = kWaitHintMs});
      std::unique_lock lock(mutex_);
      if (changed_.wait_for(lock, deadlines_.progress, [&] { return goal || has_ended_; })) return true;
    }
    return false;
  }

  Deadlines deadlines_;
  std::unique_ptr<Hosted> hosted_;  // the working thread's
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<PowerEvent> power_events_;  // each stays until it has been acted on
  bool has_started_ = false;
  bool must_stop_ = false;
  bool has_ended_ = false;
  std::optional<Error> failure_;
};

}  // namespace

void run_as_service(DispatcherApi& dispatcher, const HostedFactory& make,
                    const std::function<void(const Error&)>& on_failure, const Deadlines& deadlines) {
  const auto life = std::make_shared<LifeCycle>(deadlines);
  const auto service_main = [&dispatcher, &on_failure, life, make] {
    std::thread([life, make] { life->work(make); }).detach();
    ServiceStatus last{.state = State::kStopped};
    if (const std::optional<Error> failure = life->supervise(dispatcher)) {
      dispatcher.report_error(failure->detail() + ' ' + failure->remedy());
      on_failure(*failure);
      last.exit_status = Status::kServiceSpecific;
      last.specific_exit_code = kFailureExitCode;
    }
    dispatcher.set_status(last);
  };
  const Status status =
      dispatcher.dispatch(service_main, [life](Control control, uint32_t event) { return life->take(control, event); });
  if (status != Status::kSuccess) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("Only Windows can run this command (error {}).", static_cast<uint32_t>(status)),
                "Use `etwlens service start`, or `etwlens serve` to run in the foreground.");
  }
}

}  // namespace etwlens::host
