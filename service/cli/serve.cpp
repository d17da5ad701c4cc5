#include <chrono>
#include <cstdlib>
#include <thread>

#include <fmt/core.h>

#include "service/cli/commands.h"
#include "service/cli/location.h"
#include "service/cli/paste_lines.h"
#include "service/cli/symbol_options.h"
#include "service/cli/terminal.h"
#include "service/config/config.h"
#include "service/service.h"
#include "storage/os/console.h"
#include "storage/os/process.h"

namespace etwlens::cli {
namespace {

constexpr std::chrono::seconds kStopDeadline(10);

std::string greeting(const service::Settings& settings, service::Service& service) {
  const PasteLines lines(os::executable_path(), settings.data_folder);
  return fmt::format(
      "etwlens {version} is serving on http://{host} (Ctrl+C stops it).\n"
      "\nOpen the page (the link works once, for {minutes} minutes):\n  {link}\n"
      "\nOr ask with curl:\n  {curl}\n"
      "\nFor a new link:\n  {open}\n",
      fmt::arg("version", ETWLENS_VERSION), fmt::arg("host", service.host()),
      fmt::arg("minutes", api::Credentials::kCodeLifetime / std::chrono::minutes(1)),
      fmt::arg("link", service.new_sign_in_link()),
      fmt::arg("curl", lines.curl(service.host(), "/traces", settings.fixed_token.has_value())),
      fmt::arg("open", lines.client("open")));
}

// Leaving without tidying up is safe: the store is made to survive a kill.
void exit_at_deadline() {
  std::thread([] {
    std::this_thread::sleep_for(kStopDeadline);
    log::error("Some work did not stop in time, and is abandoned.");
    std::_Exit(static_cast<int>(ExitCode::kFailure));
  }).detach();
}

config::Config checked_config(const Values& values) {
  const std::string folder = data_folder(values);
  config::Config config = config::load(values.find("--config"), folder);
  config::check_names(config, folder);
  return config;
}

ExitCode show_config(const Values& values) {
  const config::Config config = checked_config(values);
  if (config.file.empty()) print_note("There is no " + config::default_file(data_folder(values)) + ". The defaults:");
  print_lines(config::describe(config));
  return ExitCode::kSuccess;
}

ExitCode serve(const Values& values) {
  config::Config config = checked_config(values);
  config.symbols = config.symbols.overridden_by(given_symbol_choices(values));
  log::set_level(config.log_level);
  service::Settings settings = config::to_settings(config, data_folder(values));
  settings.port = given_port(values).value_or(settings.port);
  settings.fixed_token = given_token();
  settings.demo = values.has("--demo");
  os::catch_stop_requests();
  os::make_new_files_private();
  service::Service service(settings);
  print_lines(greeting(settings, service));
  os::wait_for_stop_request();
  exit_at_deadline();
  return ExitCode::kSuccess;
}

}  // namespace

Command serve_command() {
  return {
      .name = "serve",
      .summary = "Run the service in the foreground, on 127.0.0.1",
      .options = with_symbol_options(
          {data_dir_option(),
           {"--port", "N",
            fmt::format("The port; 0 takes a free one (default: the configuration's, or {})", service::kDefaultPort)},
           config_option(),
           {"--demo", "", "Add a made-up trace to explore", Option::Arity::kFlag}}),
      .examples = {"etwlens serve --demo", "etwlens serve --data-dir traces --port 0",
                   "etwlens serve --symbol-path build --microsoft-symbols"},
      .run = serve};
}

Command config_command() {
  return {.name = "config",
          .summary = "Check the configuration, and print what it sets",
          .options = {config_option(), data_dir_option()},
          .examples = {"etwlens config", "etwlens config --config new.json"},
          .run = show_config};
}

}  // namespace etwlens::cli
