#include "service/host/life_cycle.h"

#include <algorithm>
#include <condition_variable>
#include <future>
#include <mutex>
#include <thread>

#include <doctest/doctest.h>

#include "tests/support/errors.h"

namespace etwlens::host {
namespace {

using namespace std::chrono_literals;
using Words = std::vector<std::string>;

// Runs the service, and once it is running, the test's controls.
class FakeDispatcher final : public DispatcherApi {
 public:
  bool was_started_as_service = true;
  std::function<void(const Handler&)> when_running;
  std::vector<ServiceStatus> reports;
  Words event_log;

  Status dispatch(const std::function<void()>& service_main, const Handler& handler) override {
    if (!was_started_as_service) return Status::kNotStartedAsService;
    std::thread service(service_main);
    std::unique_lock lock(mutex_);
    reported_.wait(lock, [this] { return count(State::kRunning) + count(State::kStopped) > 0; });
    const bool is_running = count(State::kRunning) > 0;
    lock.unlock();
    if (is_running) when_running(handler);
    service.join();
    return Status::kSuccess;
  }

  void set_status(const ServiceStatus& status) override {
    const std::lock_guard lock(mutex_);
    if (!reports.empty()) {
      CHECK(reports.back().state != State::kStopped);
      if (reports.back().state == status.state) CHECK(status.checkpoint > reports.back().checkpoint);
    }
    CHECK((status.accepted != 0) == (status.state == State::kRunning));
    CHECK((status.wait_hint_ms != 0) == (status.state == State::kStartPending || status.state == State::kStopPending));
    reports.push_back(status);
    reported_.notify_all();
  }

  void report_error(const std::string& text) override { event_log.push_back(text); }

  void wait_for_reports(State state, ptrdiff_t wanted) {
    std::unique_lock lock(mutex_);
    reported_.wait(lock, [&] { return count(state) >= wanted; });
  }

 private:
  ptrdiff_t count(State state) const { return std::ranges::count(reports, state, &ServiceStatus::state); }

  std::mutex mutex_;
  std::condition_variable reported_;
};

class Scripted final : public Hosted {
 public:
  bool stops_in_time = true;

  explicit Scripted(std::function<void(const std::string&)> on_call) : on_call_(std::move(on_call)) {}
  ~Scripted() override { on_call_("destroy"); }

  void suspend() override { on_call_("suspend"); }
  void resume() override { on_call_("resume"); }
  bool stop(std::chrono::milliseconds /*patience*/) override {
    on_call_("stop");
    return stops_in_time;
  }

 private:
  std::function<void(const std::string&)> on_call_;
};

struct Windows {
  void run(const std::function<void(const std::string&)>& on_call) {
    const auto make = [on_call] {
      on_call("make");
      return std::make_unique<Scripted>(on_call);
    };
    run_as_service(
        dispatcher, make, [&](const Error& error) { failures.push_back(error.detail()); }, deadlines);
  }

  FakeDispatcher dispatcher;
  Deadlines deadlines{.start = 1h, .stop = 1h, .suspend = 1h, .progress = 1ms};
  Words failures;
};

TEST_CASE_FIXTURE(Windows, "the service reports progress while it starts and stops") {
  for (const Control control : {Control::kStop, Control::kShutdown, Control::kPreshutdown}) {
    dispatcher.reports.clear();
    dispatcher.when_running = [&](const auto& handler) { CHECK(handler(control, 0) == Status::kSuccess); };
    Words calls;
    run([&](const std::string& call) {
      calls.push_back(call);
      dispatcher.wait_for_reports(call == "make" ? State::kStartPending : State::kStopPending, 3);
    });
    CHECK(calls == Words{"make", "stop", "destroy"});
    CHECK(dispatcher.reports.back().state == State::kStopped);
    CHECK(dispatcher.reports.back().exit_status == Status::kSuccess);
    CHECK(dispatcher.event_log.empty());
  }
}

TEST_CASE_FIXTURE(Windows, "the machine sleeps only once the service is ready, and wakes it once") {
  constexpr uint32_t kResumedByUser = 7;
  constexpr Control kPause{2};
  Words calls;
  dispatcher.when_running = [&](const auto& handler) {
    handler(Control::kPowerEvent, static_cast<uint32_t>(PowerEvent::kSuspend));
    CHECK(calls.back() == "suspend");
    handler(Control::kPowerEvent, static_cast<uint32_t>(PowerEvent::kResumeAutomatic));
    handler(Control::kPowerEvent, kResumedByUser);
    CHECK(handler(kPause, 0) == Status::kNotImplemented);
    handler(Control::kStop, 0);
  };
  run([&](const std::string& call) { calls.push_back(call); });
  CHECK(calls == Words{"make", "suspend", "resume", "stop", "destroy"});
}

TEST_CASE_FIXTURE(Windows, "work that hangs holds up neither sleep nor a stop, and causes no restart") {
  deadlines.suspend = deadlines.stop = 10ms;
  dispatcher.when_running = [](const auto& handler) {
    handler(Control::kPowerEvent, static_cast<uint32_t>(PowerEvent::kSuspend));
    handler(Control::kStop, 0);
  };
  std::promise<void> release;
  run([released = release.get_future().share()](const std::string& call) {
    if (call == "suspend") released.wait();
  });
  release.set_value();
  CHECK(dispatcher.reports.back().state == State::kStopped);
  CHECK(dispatcher.reports.back().exit_status == Status::kSuccess);
  CHECK(testing::contains(dispatcher.event_log.at(0), "abandoned"));
}

TEST_CASE_FIXTURE(Windows,
                  "a start that fails goes to the Event Log, and ends with an error so that Windows restarts it") {
  run([](const std::string&) { throw Error(ErrorCode::kConflict, "The port is in use.", "Choose another."); });
  CHECK(dispatcher.event_log == Words{"The port is in use. Choose another."});
  CHECK(failures == Words{"The port is in use."});
  CHECK(dispatcher.reports.back().exit_status == Status::kServiceSpecific);
  CHECK(dispatcher.reports.back().specific_exit_code != 0);
}

TEST_CASE_FIXTURE(Windows, "a service whose sessions pass their deadline is not destroyed, and stops without error") {
  dispatcher.when_running = [](const auto& handler) { handler(Control::kStop, 0); };
  Words calls;
  Scripted* abandoned = nullptr;
  const auto make = [&] {
    auto hosted = std::make_unique<Scripted>([&calls](const std::string& call) { calls.push_back(call); });
    hosted->stops_in_time = false;
    abandoned = hosted.get();
    return hosted;
  };
  run_as_service(
      dispatcher, make, [](const Error&) {}, deadlines);
  REQUIRE(calls == Words{"stop"});
  CHECK(dispatcher.reports.back().exit_status == Status::kSuccess);
  delete abandoned;
}

TEST_CASE_FIXTURE(Windows, "a start that hangs is a failure") {
  deadlines.start = 10ms;
  std::promise<void> release;
  run([released = release.get_future().share()](const std::string&) {
    released.wait();
    throw Error(ErrorCode::kCancelled, "The test is over.", "None.");
  });
  release.set_value();
  CHECK(failures == Words{"The service did not start in time."});
}

TEST_CASE_FIXTURE(Windows, "run from a prompt, the service says what to run instead") {
  dispatcher.was_started_as_service = false;
  CHECK(testing::contains(testing::error_from([&] { run({}); }).remedy(), "etwlens service start"));
}

}  // namespace
}  // namespace etwlens::host
