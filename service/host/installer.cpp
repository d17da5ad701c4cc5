#include "service/host/installer.h"

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "service/config/config.h"
#include "service/host/life_cycle.h"
#include "storage/os/drives.h"
#include "storage/os/file.h"
#include "storage/os/folder.h"
#include "storage/os/process.h"

namespace etwlens::host {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds kPollInterval = 100ms;
// Beyond the service's own deadlines.
constexpr std::chrono::milliseconds kGrace = 5s;
constexpr uint64_t kMaxProgramBytes = uint64_t{1} << 30;
constexpr size_t kRetiredNameBytes = 4;
constexpr const char* kProgramName = "etwlens.exe";

Error not_installed() {
  return {ErrorCode::kNotFound, "The etwlens service is not installed.", "Run `etwlens service install`."};
}

Error not_elevated() {
  return {ErrorCode::kForbidden, "This needs administrator rights.",
          "Open PowerShell with \"Run as administrator\", and run it there."};
}

// `action` completes "Windows could not ...".
void check(Status status, std::string_view action) {
  switch (status) {
    case Status::kSuccess: return;
    case Status::kNoSuchService: throw not_installed();
    case Status::kMarkedForDelete:
      throw Error(ErrorCode::kConflict, "Windows has not finished removing the earlier etwlens service.",
                  "Close the Services window and Task Manager, or restart Windows, and try again.");
    case Status::kDisabled:
      throw Error(ErrorCode::kConflict, "The etwlens service is disabled.", "Run `etwlens service install` again.");
    default:
      const auto number = static_cast<uint32_t>(status);
      throw Error(
          status == Status::kAccessDenied ? ErrorCode::kForbidden : ErrorCode::kInternal,
          fmt::format("Windows could not {} (error {}).", action, number),
          fmt::format("`net helpmsg {}` explains it, and the System log in Event Viewer may say more.", number));
  }
}

// SYSTEM does not see a user's mapped drives, and SQLite's write-ahead log does not work on a share.
std::string local_folder(const std::string& given) {
  std::string folder = os::absolute_path(given);
  if (!os::is_network_path(given) && !os::is_network_path(folder)) return folder;
  throw Error(ErrorCode::kInvalidArgument, fmt::format("The service cannot keep its data in {}.", given),
              "Give --data-dir a folder on a local disk, by its drive letter.");
}

// Returns what is to become the data folder's configuration, if that changes.
std::optional<ByteBuffer> checked_config(const std::optional<std::string>& given, const std::string& data_folder) {
  if (!given) {
    config::check_names(config::load(std::nullopt, data_folder), data_folder);
    return std::nullopt;
  }
  ByteBuffer content = os::read_file(*given, config::kMaxFileBytes);
  config::check_names(config::parse(content, *given), data_folder);
  return content;
}

void replace_config(const std::string& data_folder, const ByteBuffer& content) {
  const std::string file = config::default_file(data_folder);
  if (os::exists(file)) {
    if (os::InputFile(file).read(0, content.size() + 1) == content) return;
    os::rename_durably(file, file + ".old");
  }
  os::write_file_atomically(file, content);
}

}  // namespace

std::optional<Installation> Installer::installation() const {
  std::string command_line;
  const Status status = scm_.query_command_line(command_line);
  if (status == Status::kNoSuchService) return std::nullopt;
  check(status, "read the service's settings");
  if (std::optional<Installation> found = Installation::parse(command_line)) return found;
  throw Error(ErrorCode::kConflict,
              fmt::format("The service called etwlens was not set up by this program. It runs {}.", command_line),
              "Stop it and remove it with `sc.exe delete etwlens`, then run `etwlens service install`.");
}

std::optional<ServiceStatus> Installer::status() const {
  ServiceStatus found;
  const Status status = scm_.query_status(found);
  if (status == Status::kNoSuchService) return std::nullopt;
  check(status, "tell the service's state");
  return found;
}

Installation Installer::install(const InstallRequest& request) const {
  require_elevation();
  const std::optional<Installation> earlier = installation();
  Installation wanted = earlier ? *earlier : Installation{.data_folder = os::default_data_folder()};
  wanted.program = os::join(program_folder(), kProgramName);
  wanted.data_folder = local_folder(request.data_folder.value_or(wanted.data_folder));
  // An earlier --port must not outrank the configuration that is given now.
  if (request.port || request.config_file) wanted.port = request.port;
  if (request.symbols != config::SymbolChoices() || request.config_file) wanted.symbols = installable(request.symbols);

  const std::optional<ByteBuffer> config = checked_config(request.config_file, wanted.data_folder);
  os::create_private_folder(wanted.data_folder);
  if (earlier) stop();
  copy_program(request.program, wanted.program);
  if (config) replace_config(wanted.data_folder, *config);
  register_service(wanted);
  return wanted;
}

std::string Installer::uninstall(const UninstallRequest& request) const {
  require_elevation();
  const std::optional<Installation> installed = installation();
  std::string data_folder = installed ? installed->data_folder : request.data_folder;
  const bool has_data = os::exists(os::join(data_folder, "lock"));
  if (!installed && !has_data) throw not_installed();
  if (installed) stop();
  if (has_data) {
    os::create_private_folder(data_folder);  // what is undone must not be another user's to choose
    request.undo(data_folder);
  }
  if (installed) check(scm_.delete_service(), "remove the service");
  check(scm_.remove_event_source(), "remove the Event Log's source");
  retire(os::join(program_folder(), kProgramName));
  if (os::exists(program_folder())) {
    if (os::list_folder(program_folder()).empty()) {
      os::try_remove(program_folder());
    } else {
      scm_.delete_at_reboot(program_folder());  // it goes only if it is empty by then
    }
  }
  if (has_data && request.delete_data) os::remove(data_folder);
  return data_folder;
}

Installation Installer::start() const {
  require_elevation();
  std::optional<Installation> installed = installation();
  if (!installed) throw not_installed();
  if (settled_status().state == State::kRunning) return *installed;
  os::create_private_folder(installed->data_folder);  // a user may have put a link in its place
  forget_failure(installed->data_folder);
  const Status asked = scm_.start_service();
  const ServiceStatus status = settled_status();
  if (status.state == State::kRunning) return *installed;
  if (const std::optional<Error> noted = noted_failure(installed->data_folder)) {
    throw Error(noted->code(), "The service did not start. " + noted->detail(), noted->remedy());
  }
  check(asked, "start the service");
  throw failure_of(status, installed->data_folder)
      .value_or(Error(ErrorCode::kConflict, "Something stopped the service as it started.", "Start it again."));
}

void Installer::stop() const {
  require_elevation();
  if (settled_status().state == State::kStopped) return;
  const Status status = scm_.stop_service();
  if (status != Status::kNotActive && status != Status::kCannotAcceptControl) check(status, "stop the service");
  // It may show as running for a moment more.
  for (auto waited = 0ms; settled_status().state != State::kStopped; waited += kPollInterval) {
    if (waited > kGrace) check(Status::kCannotAcceptControl, "stop the service");
    scm_.sleep(kPollInterval);
  }
}

void Installer::require_elevation() const {
  if (!scm_.is_elevated()) throw not_elevated();
}

ServiceStatus Installer::settled_status() const {
  for (auto waited = 0ms;; waited += kPollInterval) {
    const std::optional<ServiceStatus> found = status();
    if (!found) throw not_installed();
    if (found->state == State::kRunning || found->state == State::kStopped) return *found;
    const bool is_starting = found->state == State::kStartPending;
    if (waited > (is_starting ? Deadlines().start : Deadlines().stop) + kGrace) {
      throw Error(ErrorCode::kDeadline, fmt::format("The service is still {}.", is_starting ? "starting" : "stopping"),
                  "End etwlens.exe in Task Manager, which is safe for its traces, and try again.");
    }
    scm_.sleep(kPollInterval);
  }
}

std::string Installer::program_folder() const {
  return os::join(scm_.program_files(), kServiceName);
}

// A program that runs, such as this one, cannot be deleted, but can be renamed. The name is new, so that the removal at
// the next boot cannot hit a later installation.
void Installer::retire(const std::string& program) const {
  if (!os::exists(program) || os::try_remove(program)) return;
  const std::string retired = fmt::format("{}.{}.old", program, os::random_hex(kRetiredNameBytes));
  os::rename_durably(program, retired);
  scm_.delete_at_reboot(retired);
}

// A new file has the rights of Program Files, and no mark of having been downloaded.
void Installer::copy_program(const std::string& from, const std::string& to) const {
  if (equals_ignoring_case(os::absolute_path(from), os::absolute_path(to))) return;
  os::create_folder(program_folder());
  os::TempFile copy(program_folder());
  copy.append(os::read_file(from, kMaxProgramBytes));
  retire(to);
  copy.keep_as(to);
}

void Installer::register_service(const Installation& installation) const {
  const Registration registration{.display_name = kServiceName, .command_line = installation.command_line()};
  const Status created = scm_.create_service(registration);
  check(created == Status::kExists ? scm_.change_service(registration) : created, "register the service");
  check(scm_.set_description("Records ETW events and answers questions about them on 127.0.0.1."),
        "describe the service");
  check(scm_.set_recovery({.restart_delays = {5s, 30s, 10min}, .reset_after = 24h, .also_after_exit_with_error = true}),
        "set the service to restart");
  // For samples and counters; for other users' heaps and threads; for memory events; and for any use of a path.
  check(scm_.set_privileges({"SeSystemProfilePrivilege", "SeDebugPrivilege", "SeProfileSingleProcessPrivilege",
                             "SeChangeNotifyPrivilege"}),
        "limit the service's privileges");
  check(scm_.set_preshutdown_timeout(Deadlines().stop + kGrace), "set the service's time to shut down");
  check(scm_.add_event_source(), "add the Event Log's source");
}

std::optional<Error> failure_of(const ServiceStatus& status, const std::string& data_folder) {
  if (status.exit_status == Status::kSuccess || status.exit_status == Status::kNeverStarted) return std::nullopt;
  if (status.exit_status == Status::kServiceSpecific) {
    if (std::optional<Error> noted = noted_failure(data_folder)) return noted;
  }
  return Error(ErrorCode::kInternal,
               fmt::format("The service ended with error {}.", static_cast<uint32_t>(status.exit_status)),
               "The Application log says why. In PowerShell: Get-WinEvent -ProviderName etwlens -MaxEvents 3");
}

}  // namespace etwlens::host
