#include <array>
#include <bit>
#include <memory>

#include "service/host/scm_api.h"
#include "storage/os/process.h"
#include "storage/os/win32.h"

// This needs windows.h first.
#include <shlobj.h>

namespace etwlens::host {
namespace {

static_assert(sizeof(ServiceStatus) == sizeof(SERVICE_STATUS));
static_assert(offsetof(ServiceStatus, state) == offsetof(SERVICE_STATUS, dwCurrentState));
static_assert(offsetof(ServiceStatus, accepted) == offsetof(SERVICE_STATUS, dwControlsAccepted));
static_assert(offsetof(ServiceStatus, exit_status) == offsetof(SERVICE_STATUS, dwWin32ExitCode));
static_assert(offsetof(ServiceStatus, checkpoint) == offsetof(SERVICE_STATUS, dwCheckPoint));
static_assert(ServiceStatus::kOwnProcess == SERVICE_WIN32_OWN_PROCESS);
static_assert(ServiceStatus::kAcceptPowerEvents == SERVICE_ACCEPT_POWEREVENT);
static_assert(ServiceStatus::kAcceptPreshutdown == SERVICE_ACCEPT_PRESHUTDOWN);
static_assert(static_cast<DWORD>(Control::kPowerEvent) == SERVICE_CONTROL_POWEREVENT);
static_assert(static_cast<DWORD>(Control::kPreshutdown) == SERVICE_CONTROL_PRESHUTDOWN);
static_assert(static_cast<DWORD>(PowerEvent::kSuspend) == PBT_APMSUSPEND);
static_assert(static_cast<DWORD>(PowerEvent::kResumeAutomatic) == PBT_APMRESUMEAUTOMATIC);

constexpr const wchar_t* kName = L"etwlens";
constexpr const wchar_t* kEventSourceKey = L"SYSTEM\\CurrentControlSet\\Services\\EventLog\\Application\\etwlens";
// Windows' own program, whose messages 1 to 1,000 show the one text that they are given.
constexpr std::wstring_view kMessageFile = L"%SystemRoot%\\System32\\eventcreate.exe";
constexpr DWORD kEventId = 1;
constexpr size_t kMaxEventText = 31'839;
constexpr DWORD kMaxConfigBytes = 8192;

using ScmHandle = std::unique_ptr<std::remove_pointer_t<SC_HANDLE>, decltype(&CloseServiceHandle)>;

Status status_of(bool succeeded) {
  return succeeded ? Status::kSuccess : static_cast<Status>(GetLastError());
}

// No handle is kept, as an open one holds up the service's removal.
template <typename Call>
Status with_service(DWORD access, const Call& call) {
  const ScmHandle manager(OpenSCManagerW(nullptr, nullptr, SC_MANAGER_CONNECT), CloseServiceHandle);
  if (!manager) return status_of(false);
  const ScmHandle service(OpenServiceW(manager.get(), kName, access), CloseServiceHandle);
  return status_of(service && call(service.get()));
}

// Setting restarts needs the right to start.
template <typename Info>
Status configure(DWORD level, Info info) {
  return with_service(SERVICE_CHANGE_CONFIG | SERVICE_START,
                      [&](SC_HANDLE service) { return ChangeServiceConfig2W(service, level, &info); });
}

class Scm final : public ScmApi {
 public:
  Status create_service(const Registration& registration) override {
    const ScmHandle manager(OpenSCManagerW(nullptr, nullptr, SC_MANAGER_CREATE_SERVICE), CloseServiceHandle);
    if (!manager) return status_of(false);
    const std::wstring display_name = os::to_wide(registration.display_name);
    const std::wstring command_line = os::to_wide(registration.command_line);
    const ScmHandle service(CreateServiceW(manager.get(), kName, display_name.c_str(), SERVICE_QUERY_STATUS,
                                           SERVICE_WIN32_OWN_PROCESS, SERVICE_AUTO_START, SERVICE_ERROR_NORMAL,
                                           command_line.c_str(), nullptr, nullptr, nullptr, nullptr, nullptr),
                            CloseServiceHandle);
    return status_of(service != nullptr);
  }

  Status change_service(const Registration& registration) override {
    const std::wstring display_name = os::to_wide(registration.display_name);
    const std::wstring command_line = os::to_wide(registration.command_line);
    return with_service(SERVICE_CHANGE_CONFIG, [&](SC_HANDLE service) {
      return ChangeServiceConfigW(service, SERVICE_WIN32_OWN_PROCESS, SERVICE_AUTO_START, SERVICE_ERROR_NORMAL,
                                  command_line.c_str(), nullptr, nullptr, nullptr, nullptr, nullptr,
                                  display_name.c_str());
    });
  }

  Status query_command_line(std::string& command_line) override {
    std::vector<QUERY_SERVICE_CONFIGW> config(kMaxConfigBytes / sizeof(QUERY_SERVICE_CONFIGW) + 1);
    const Status status = with_service(SERVICE_QUERY_CONFIG, [&](SC_HANDLE service) {
      DWORD needed = 0;
      return QueryServiceConfigW(service, config.data(), kMaxConfigBytes, &needed);
    });
    if (status == Status::kSuccess) command_line = os::from_wide(config.front().lpBinaryPathName);
    return status;
  }

  Status delete_service() override { return with_service(DELETE, DeleteService); }

  Status set_description(const std::string& description) override {
    std::wstring wide = os::to_wide(description);
    return configure(SERVICE_CONFIG_DESCRIPTION, SERVICE_DESCRIPTIONW{wide.data()});
  }

  Status set_recovery(const Recovery& recovery) override {
    std::vector<SC_ACTION> actions;
    actions.reserve(recovery.restart_delays.size());
    for (const auto delay : recovery.restart_delays) {
      actions.push_back({SC_ACTION_RESTART, static_cast<DWORD>(delay.count())});
    }
    const Status status =
        configure(SERVICE_CONFIG_FAILURE_ACTIONS,
                  SERVICE_FAILURE_ACTIONSW{static_cast<DWORD>(recovery.reset_after.count()), nullptr, nullptr,
                                           static_cast<DWORD>(actions.size()), actions.data()});
    if (status != Status::kSuccess) return status;
    return configure_beyond_wine(SERVICE_CONFIG_FAILURE_ACTIONS_FLAG,
                                 SERVICE_FAILURE_ACTIONS_FLAG{recovery.also_after_exit_with_error});
  }

  Status set_privileges(const std::vector<std::string>& privileges) override {
    std::wstring names;
    for (const std::string& name : privileges) names += os::to_wide(name) + L'\0';
    return configure_beyond_wine(SERVICE_CONFIG_REQUIRED_PRIVILEGES_INFO,
                                 SERVICE_REQUIRED_PRIVILEGES_INFOW{names.data()});
  }

  Status set_preshutdown_timeout(std::chrono::milliseconds timeout) override {
    return configure(SERVICE_CONFIG_PRESHUTDOWN_INFO, SERVICE_PRESHUTDOWN_INFO{static_cast<DWORD>(timeout.count())});
  }

  Status start_service() override {
    return with_service(SERVICE_START, [](SC_HANDLE service) { return StartServiceW(service, 0, nullptr); });
  }

  Status stop_service() override {
    SERVICE_STATUS latest{};
    return with_service(SERVICE_STOP,
                        [&](SC_HANDLE service) { return ControlService(service, SERVICE_CONTROL_STOP, &latest); });
  }

  Status query_status(ServiceStatus& status) override {
    SERVICE_STATUS found{};
    const Status result =
        with_service(SERVICE_QUERY_STATUS, [&](SC_HANDLE service) { return QueryServiceStatus(service, &found); });
    status = std::bit_cast<ServiceStatus>(found);
    return result;
  }

  Status add_event_source() override {
    const DWORD types = EVENTLOG_ERROR_TYPE;
    RegSetKeyValueW(HKEY_LOCAL_MACHINE, kEventSourceKey, L"TypesSupported", REG_DWORD, &types, sizeof types);
    return static_cast<Status>(RegSetKeyValueW(HKEY_LOCAL_MACHINE, kEventSourceKey, L"EventMessageFile", REG_EXPAND_SZ,
                                               kMessageFile.data(), (kMessageFile.size() + 1) * sizeof(wchar_t)));
  }

  Status remove_event_source() override {
    const LSTATUS result = RegDeleteKeyW(HKEY_LOCAL_MACHINE, kEventSourceKey);
    return result == ERROR_FILE_NOT_FOUND ? Status::kSuccess : static_cast<Status>(result);
  }

  Status delete_at_reboot(const std::string& path) override {
    const std::wstring wide = os::to_wide(path);
    return status_of(MoveFileExW(wide.c_str(), nullptr, MOVEFILE_DELAY_UNTIL_REBOOT));
  }

  bool is_elevated() override { return os::is_elevated(); }

  // Not by the variable, which a user can set.
  std::string program_files() override {
    std::wstring path(MAX_PATH, L'\0');
    const bool found = SUCCEEDED(SHGetFolderPathW(nullptr, CSIDL_PROGRAM_FILES, nullptr, 0, path.data()));
    return found ? os::from_wide(path.substr(0, path.find(L'\0'))) : "C:\\Program Files";
  }

  void sleep(std::chrono::milliseconds span) override { Sleep(static_cast<DWORD>(span.count())); }

 private:
  // For the settings that Wine does not know.
  template <typename Info>
  static Status configure_beyond_wine(DWORD level, Info info) {
    return os::is_wine() ? Status::kSuccess : configure(level, info);
  }
};

class Dispatcher final : public DispatcherApi {
 public:
  // Windows gives the service's main function no context.
  static Dispatcher& instance() {
    static Dispatcher dispatcher;
    return dispatcher;
  }

  Status dispatch(const std::function<void()>& service_main, const Handler& handler) override {
    service_main_ = service_main;
    handler_ = handler;
    std::wstring name = kName;
    const std::array<SERVICE_TABLE_ENTRYW, 2> table = {{{name.data(), on_start}, {}}};
    return status_of(StartServiceCtrlDispatcherW(table.data()));
  }

  void set_status(const ServiceStatus& status) override {
    auto native = std::bit_cast<SERVICE_STATUS>(status);
    SetServiceStatus(handle_, &native);
  }

  void report_error(const std::string& text) override {
    HANDLE source = RegisterEventSourceW(nullptr, kName);
    if (source == nullptr) return;
    const std::wstring wide = os::to_wide(text).substr(0, kMaxEventText);
    const wchar_t* strings = wide.c_str();
    ReportEventW(source, EVENTLOG_ERROR_TYPE, 0, kEventId, nullptr, 1, 0, &strings, nullptr);
    DeregisterEventSource(source);
  }

 private:
  static void WINAPI on_start(DWORD /*count*/, wchar_t** /*arguments*/) {
    instance().handle_ = RegisterServiceCtrlHandlerExW(kName, on_control, nullptr);
    if (instance().handle_ != nullptr) instance().service_main_();
  }

  static DWORD WINAPI on_control(DWORD control, DWORD event, void* /*data*/, void* /*context*/) {
    return static_cast<DWORD>(instance().handler_(static_cast<Control>(control), event));
  }

  std::function<void()> service_main_;
  Handler handler_;
  SERVICE_STATUS_HANDLE handle_ = nullptr;
};

}  // namespace

ScmApi* real_scm() {
  static Scm scm;
  return &scm;
}

DispatcherApi* real_dispatcher() {
  return &Dispatcher::instance();
}

}  // namespace etwlens::host
