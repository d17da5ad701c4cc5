#include <cstdlib>
#include <exception>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/security/credentials.h"
#include "service/cli/commands.h"
#include "service/cli/connection.h"
#include "service/cli/location.h"
#include "service/cli/paste_lines.h"
#include "service/cli/symbol_options.h"
#include "service/cli/terminal.h"
#include "service/host/hosted_service.h"
#include "service/host/installer.h"
#include "service/port_file.h"
#include "storage/os/folder.h"
#include "storage/os/process.h"

namespace etwlens::cli {
namespace {

constexpr std::chrono::seconds kAnswerPatience(30);

Error not_windows() {
  return {ErrorCode::kUnsupported, "`etwlens service` works only on Windows.",
          "Here, run `etwlens serve`, or with the Debian package use `systemctl start|stop|status etwlens`."};
}

host::Installer installer() {
  if (host::real_scm() == nullptr) throw not_windows();
  return host::Installer(*host::real_scm());
}

// Asks the service itself, so what is printed is known to work.
void print_how_to_use(const host::Installation& installation) {
  const std::optional<uint16_t> port = service::PortFile::read(installation.data_folder);
  if (!port) throw NotRunning("The service has stopped again.");
  const std::string host = fmt::format("127.0.0.1:{}", *port);
  const Connection connection(host, api::read_token(installation.data_folder, api::Scope::kRead));
  http::ClientRequest request = connection.request("GET", "/status");
  request.timeout = kAnswerPatience;
  const api::Json status = connection.call(request);

  const api::Json& always_on = status.at("always_on");
  const bool is_recording = always_on.at("recording").get<bool>();
  const std::string recording =
      is_recording ? "It is recording."
                   : fmt::format("It is not recording. {}\n{}", always_on.at("reason").get<std::string>(),
                                 always_on.at("remedy").get<std::string>());
  const PasteLines lines(installation.program, installation.data_folder);
  print_lines(
      fmt::format("The service (etwlens {}) is running on http://{}, with its data in {}.\n{}\n"
                  "\nIn an elevated PowerShell, ask with curl:\n  {}\n\nOr open the page:\n  {}\n",
                  status.at("version").get<std::string>(), host, installation.data_folder, recording,
                  lines.curl(host, is_recording ? "/traces/live/processes" : "/status", false), lines.client("open")));
}

ExitCode install(const Values& values) {
  const host::Installer service = installer();
  const host::Installation installation =
      service.install({.program = os::executable_path(),
                       .data_folder = values.has("--data-dir") ? std::optional(data_folder(values)) : std::nullopt,
                       .port = given_port(values),
                       .config_file = values.find("--config"),
                       .symbols = given_symbol_choices(values)});
  print_lines(fmt::format("Installed {}. It starts with Windows.\n", installation.program));
  print_how_to_use(service.start());
  return ExitCode::kSuccess;
}

ExitCode uninstall(const Values& values) {
  const auto undo = [](const std::string& folder) {
    for (const std::string& change : host::undo_changes(etw::real_system(), capture::real_probe_system(), folder)) {
      print_lines(change + '\n');
    }
  };
  const std::string folder = installer().uninstall(
      {.data_folder = data_folder(values), .delete_data = values.has("--delete-data"), .undo = undo});
  print_lines("The service is removed.\n");
  if (os::exists(folder)) print_lines(fmt::format("Its data is still in {}.\n", folder));
  return ExitCode::kSuccess;
}

ExitCode start(const Values& /*values*/) {
  print_how_to_use(installer().start());
  return ExitCode::kSuccess;
}

ExitCode stop(const Values& /*values*/) {
  installer().stop();
  print_lines("The service is stopped. It starts again with Windows.\n");
  return ExitCode::kSuccess;
}

std::string_view name_of(host::State state) {
  switch (state) {
    case host::State::kStartPending: return "starting";
    case host::State::kRunning: return "running";
    case host::State::kStopPending: return "stopping";
    default: return "stopped";
  }
}

ExitCode show_status(const Values& /*values*/) {
  const host::Installer service = installer();
  const std::optional<host::Installation> installation = service.installation();
  const std::optional<host::ServiceStatus> status = service.status();
  if (!installation || !status) {
    print_lines("The service is not installed. `etwlens service install` installs it.\n");
    return ExitCode::kNotRunning;
  }
  const bool is_running = status->state == host::State::kRunning;
  if (is_running && os::is_elevated()) {
    print_how_to_use(*installation);
    return ExitCode::kSuccess;
  }
  print_lines(fmt::format("The service is {}.\n", name_of(status->state)));
  if (!os::is_elevated()) {
    print_lines("An elevated prompt shows more.\n");
  } else if (const std::optional<Error> failure = host::failure_of(*status, installation->data_folder)) {
    print_lines(failure->detail() + '\n' + failure->remedy() + '\n');
  }
  return is_running ? ExitCode::kSuccess : ExitCode::kNotRunning;
}

[[noreturn]] void report_and_abort() {
  std::string text = "etwlens has to end because of a fault of its own.";
  try {
    if (std::current_exception()) throw;
  } catch (const std::exception& fault) {
    text += fmt::format(" {}", fault.what());
  }
  host::real_dispatcher()->report_error(text);
  std::abort();
}

ExitCode run(const Values& values) {
  if (host::real_dispatcher() == nullptr) throw not_windows();
  std::set_terminate(report_and_abort);
  const host::Installation installation{
      .data_folder = data_folder(values), .port = given_port(values), .symbols = given_symbol_choices(values)};
  const auto note = [&](const Error& failure) {
    try {
      host::note_failure(installation.data_folder, failure);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the folder is what failed, as the Event Log says
    }
  };
  host::run_as_service(
      *host::real_dispatcher(), [installation] { return host::start_installed(installation); }, note);
  std::_Exit(static_cast<int>(ExitCode::kSuccess));
}

}  // namespace

Command service_command() {
  const Option port = {"--port", "N",
                       fmt::format("The port (default: the configuration's, or {})", service::kDefaultPort)};
  return {
      .name = "service",
      .summary = "Install and control the Windows service",
      .notes = "All but status need an elevated prompt.",
      .subcommands = {
          {.name = "install",
           .summary = "Install or upgrade the service, and start it",
           .options = with_symbol_options({{"--config", "FILE", "A configuration to copy into the data folder"},
                                           port,
                                           {"--data-dir", "DIR", "The data folder (default: %ProgramData%\\etwlens)"}}),
           .examples = {"etwlens service install --microsoft-symbols", "etwlens service install --config etwlens.json"},
           .run = install},
          {.name = "uninstall",
           .summary = "Remove the service, and undo its changes to the machine",
           .options = {{"--delete-data", "", "Also delete the traces and all else in the data folder",
                        Option::Arity::kFlag},
                       {"--data-dir", "DIR", "The data folder, if the service is gone already"}},
           .examples = {"etwlens service uninstall", "etwlens service uninstall --delete-data"},
           .run = uninstall},
          {.name = "start",
           .summary = "Start the service, and wait until it answers",
           .examples = {"etwlens service start"},
           .run = start},
          {.name = "stop",
           .summary = "Stop the service, and wait until it has",
           .examples = {"etwlens service stop"},
           .run = stop},
          {.name = "status",
           .summary = "Tell whether the service runs and records",
           .examples = {"etwlens service status"},
           .notes = "It exits with 0 if the service runs, else with 3.",
           .run = show_status},
          {.name = "run",
           .summary = "Be the service. Only Windows runs this",
           .options = with_symbol_options({data_dir_option(), port}),
           .run = run,
           .heading = kHiddenFromHelp},
      }};
}

}  // namespace etwlens::cli
