#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <thread>

#include <fmt/core.h>

#include "service/cli/commands.h"
#include "service/cli/location.h"
#include "service/cli/terminal.h"
#include "service/service.h"
#include "storage/os/console.h"
#include "storage/os/process.h"

namespace etwlens::cli {
namespace {

constexpr std::chrono::seconds kStopDeadline(10);

struct Shell {
  std::string_view curl;
  std::string_view call_operator;
  std::string_view token_variable;
  std::string_view quote_in_quotes;
};

#ifdef _WIN32
constexpr Shell kShell = {"curl.exe", "& ", "$env:ETWLENS_TOKEN", "''"};  // PowerShell
#else
constexpr Shell kShell = {"curl", "", "$ETWLENS_TOKEN", R"('\'')"};
#endif

std::string shell_word(std::string_view text) {
  const auto is_plain = [](char letter) { return api::percent_encode({&letter, 1}).size() == 1 || letter == '/'; };
  if (std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? kShell.quote_in_quotes : std::string_view(&letter, 1);
  return word + '\'';
}

// The lines can be pasted as they are, and do not show the token.
std::string greeting(const service::Settings& settings, service::Service& service) {
  const auto client = [&](std::string_view command) {
    return fmt::format("{}{} {} --data-dir {}", kShell.call_operator, shell_word(os::executable_path()), command,
                       shell_word(settings.data_folder));
  };
  const std::string token = settings.fixed_token ? std::string(kShell.token_variable) : "$(" + client("token") + ')';
  return fmt::format(
      "etwlens {version} is serving on http://{host} (Ctrl+C stops it).\n"
      "\nOpen the page (the link works once, for {minutes} minutes):\n  {link}\n"
      "\nOr ask with curl:\n  {curl} -H \"Authorization: Bearer {token}\" http://{host}/api/v1/traces\n"
      "\nFor a new link:\n  {open}\n",
      fmt::arg("version", ETWLENS_VERSION), fmt::arg("host", service.host()),
      fmt::arg("minutes", api::Credentials::kCodeLifetime / std::chrono::minutes(1)),
      fmt::arg("link", service.new_sign_in_link()), fmt::arg("curl", kShell.curl), fmt::arg("token", token),
      fmt::arg("open", client("open")));
}

// Leaving without tidying up is safe: the store is made to survive a kill.
void exit_at_deadline() {
  std::thread([] {
    std::this_thread::sleep_for(kStopDeadline);
    log::error("Some work did not stop in time, and is abandoned.");
    std::_Exit(static_cast<int>(ExitCode::kFailure));
  }).detach();
}

ExitCode serve(const Values& values) {
  const service::Settings settings{.data_folder = data_folder(values),
                                   .port = given_port(values).value_or(service::kDefaultPort),
                                   .fixed_token = given_token(),
                                   .demo = values.has("--demo")};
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
  return {.name = "serve",
          .summary = "Run the service in the foreground, on 127.0.0.1",
          .options = {data_dir_option(),
                      {"--port", "N", fmt::format("The port (default: {}; 0 takes a free one)", service::kDefaultPort)},
                      {"--demo", "", "Add a made-up trace to explore", Option::Arity::kFlag}},
          .examples = {"etwlens serve --demo", "etwlens serve --data-dir traces --port 0"},
          .run = serve};
}

}  // namespace etwlens::cli
