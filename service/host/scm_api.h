#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

// Windows' Service Control Manager, as far as it concerns our one service. Text is UTF-8.
namespace etwlens::host {

constexpr const char* kServiceName = "etwlens";

// A Win32 error. Windows may return others.
enum class Status : uint32_t {
  kSuccess = 0,
  kAccessDenied = 5,
  kNotImplemented = 120,
  kAlreadyRunning = 1056,
  kDisabled = 1058,
  kNoSuchService = 1060,
  kCannotAcceptControl = 1061,
  kNotActive = 1062,
  kNotStartedAsService = 1063,
  kServiceSpecific = 1066,
  kMarkedForDelete = 1072,
  kExists = 1073,
  kNeverStarted = 1077,
};

enum class State : uint32_t { kStopped = 1, kStartPending = 2, kStopPending = 3, kRunning = 4 };

// SERVICE_STATUS.
struct ServiceStatus {
  static constexpr uint32_t kOwnProcess = 0x10;
  static constexpr uint32_t kAcceptStop = 0x1;
  static constexpr uint32_t kAcceptShutdown = 0x4;
  static constexpr uint32_t kAcceptPowerEvents = 0x40;
  static constexpr uint32_t kAcceptPreshutdown = 0x100;

  uint32_t type = kOwnProcess;
  State state = State::kStopped;
  uint32_t accepted = 0;
  Status exit_status = Status::kSuccess;
  uint32_t specific_exit_code = 0;
  uint32_t checkpoint = 0;
  uint32_t wait_hint_ms = 0;
};

// Of a service that runs as LocalSystem in a process of its own, and starts with Windows.
struct Registration {
  std::string display_name;
  std::string command_line;
};

struct Recovery {
  std::vector<std::chrono::milliseconds> restart_delays;  // the last one repeats
  std::chrono::seconds reset_after{};
  bool also_after_exit_with_error = false;
};

// What an installer calls.
class ScmApi {
 public:
  virtual ~ScmApi() = default;

  virtual Status create_service(const Registration& registration) = 0;
  virtual Status change_service(const Registration& registration) = 0;
  virtual Status query_command_line(std::string& command_line) = 0;
  // The service goes once it has stopped.
  virtual Status delete_service() = 0;

  virtual Status set_description(const std::string& description) = 0;
  virtual Status set_recovery(const Recovery& recovery) = 0;
  // It loses all others at its next start.
  virtual Status set_privileges(const std::vector<std::string>& privileges) = 0;
  virtual Status set_preshutdown_timeout(std::chrono::milliseconds timeout) = 0;

  // Both return while the change is still pending.
  virtual Status start_service() = 0;
  virtual Status stop_service() = 0;
  virtual Status query_status(ServiceStatus& status) = 0;

  virtual Status add_event_source() = 0;
  virtual Status remove_event_source() = 0;
  virtual Status delete_at_reboot(const std::string& path) = 0;

  virtual bool is_elevated() = 0;
  virtual std::string program_files() = 0;
  virtual void sleep(std::chrono::milliseconds span) = 0;
};

enum class Control : uint32_t { kStop = 1, kInterrogate = 4, kShutdown = 5, kPowerEvent = 13, kPreshutdown = 15 };
enum class PowerEvent : uint32_t { kSuspend = 4, kResumeAutomatic = 18 };

// What the service itself calls.
class DispatcherApi {
 public:
  using Handler = std::function<Status(Control control, uint32_t event)>;

  virtual ~DispatcherApi() = default;

  // Runs `service_main` on another thread, and `handler` on this one, until the service has reported that it stopped.
  virtual Status dispatch(const std::function<void()>& service_main, const Handler& handler) = 0;
  virtual void set_status(const ServiceStatus& status) = 0;
  // To the Application log. Any thread may call, at any time.
  virtual void report_error(const std::string& text) = 0;
};

// Windows itself. Both are null on other platforms.
ScmApi* real_scm();
DispatcherApi* real_dispatcher();

}  // namespace etwlens::host
