#pragma once

#include <functional>
#include <optional>

#include "service/host/scm_api.h"

namespace etwlens::testing {

// A Service Control Manager that refuses what Windows' would. A start or a stop takes some calls of sleep().
class FakeScm final : public host::ScmApi {
 public:
  using Status = host::Status;
  using State = host::State;

  std::string program_folder;
  bool elevated = true;
  bool is_marked_for_delete = false;
  bool hangs_when_stopping = false;
  // What the service does when it starts: false is a failure.
  std::function<bool()> on_start = [] { return true; };

  std::optional<host::Registration> registration;
  host::ServiceStatus status{.exit_status = Status::kNeverStarted};
  host::Recovery recovery;
  std::vector<std::string> privileges;
  std::chrono::milliseconds preshutdown_timeout{};
  bool has_event_source = false;
  std::chrono::milliseconds slept{};

  Status create_service(const host::Registration& wanted) override {
    if (!elevated) return Status::kAccessDenied;
    if (is_marked_for_delete) return Status::kMarkedForDelete;
    if (registration) return Status::kExists;
    registration = wanted;
    return Status::kSuccess;
  }
  Status change_service(const host::Registration& wanted) override {
    return change([&] { registration = wanted; });
  }
  Status query_command_line(std::string& command_line) override {
    if (!registration) return Status::kNoSuchService;
    command_line = registration->command_line;
    return Status::kSuccess;
  }
  Status delete_service() override {
    return change([&] {
      is_marked_for_delete = status.state != State::kStopped;
      if (!is_marked_for_delete) registration.reset();
    });
  }

  Status set_description(const std::string& /*description*/) override {
    return change([] {});
  }
  Status set_recovery(const host::Recovery& wanted) override {
    return change([&] { recovery = wanted; });
  }
  Status set_privileges(const std::vector<std::string>& wanted) override {
    return change([&] { privileges = wanted; });
  }
  Status set_preshutdown_timeout(std::chrono::milliseconds timeout) override {
    return change([&] { preshutdown_timeout = timeout; });
  }

  Status start_service() override {
    if (status.state != State::kStopped) return Status::kAlreadyRunning;
    return change([&] { status = {.state = State::kStartPending}; });
  }
  Status stop_service() override {
    if (status.state == State::kStopped) return Status::kNotActive;
    if (status.state != State::kRunning) return Status::kCannotAcceptControl;
    return change([&] { status = {.state = State::kStopPending}; });
  }
  Status query_status(host::ServiceStatus& found) override {
    found = status;
    return registration ? Status::kSuccess : Status::kNoSuchService;
  }

  Status add_event_source() override { return set_event_source(true); }
  Status remove_event_source() override { return set_event_source(false); }
  Status delete_at_reboot(const std::string& /*path*/) override { return Status::kSuccess; }

  bool is_elevated() override { return elevated; }
  std::string program_files() override { return program_folder; }

  void sleep(std::chrono::milliseconds span) override {
    slept += span;
    if (++status.checkpoint < kStepsOfAChange) return;
    if (status.state == State::kStopPending && !hangs_when_stopping) status = {};
    if (status.state != State::kStartPending) return;
    status = on_start() ? host::ServiceStatus{.state = State::kRunning}
                        : host::ServiceStatus{.exit_status = Status::kServiceSpecific, .specific_exit_code = 1};
  }

 private:
  static constexpr uint32_t kStepsOfAChange = 3;

  Status change(const std::function<void()>& make_change) const {
    if (!elevated) return Status::kAccessDenied;
    if (!registration) return Status::kNoSuchService;
    if (is_marked_for_delete) return Status::kMarkedForDelete;
    make_change();
    return Status::kSuccess;
  }

  Status set_event_source(bool is_there) {
    if (!elevated) return Status::kAccessDenied;
    has_event_source = is_there;
    return Status::kSuccess;
  }
};

}  // namespace etwlens::testing
