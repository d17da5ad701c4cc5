#include <nlohmann/json.hpp>

#include "service/cli/commands.h"
#include "service/cli/connection.h"
#include "service/cli/terminal.h"
#include "storage/os/console.h"
#include "storage/os/process.h"

namespace etwlens::cli {
namespace {

ExitCode open_page(const Values& values) {
  const Connection connection(values);
  const api::Json reply = connection.call(connection.request("POST", "/sign-in-codes"));
  // Built here, so that nothing which a server says is handed to the shell as a link.
  const std::string link = connection.sign_in_link(reply.at("code").get<std::string>());
  print_lines(link + '\n');
  if (values.has("--print")) return ExitCode::kSuccess;
  // Under sudo, the browser would run as root.
  if (os::environment("SUDO_USER") || !os::open_in_browser(link)) {
    print_note("Open this link in your browser. It works once.");
  }
  return ExitCode::kSuccess;
}

ExitCode print_token(const Values& values) {
  const api::Scope scope = values.has("--read-only") ? api::Scope::kRead : api::Scope::kControl;
  if (values.has("--rotate")) {
    const Connection connection(values);
    const api::Json grant =
        connection.call(connection.request("POST", "/tokens/rotate", {{"scope", std::string(scope_name(scope))}}));
    print_lines(grant.at("token").get<std::string>() + '\n');
  } else {
    print_lines(find_token(values, scope) + '\n');
  }
  return ExitCode::kSuccess;
}

}  // namespace

Command open_command() {
  return {.name = "open",
          .summary = "Open the web page, signed in",
          .options = with_connection_options({{"--print", "", "Only print the one-time link", Option::Arity::kFlag}}),
          .examples = {"etwlens open", "etwlens open --print"},
          .run = open_page};
}

Command token_command() {
  return {.name = "token",
          .summary = "Print the token for the Authorization header",
          .options = with_connection_options(
              {{"--read-only", "", "The token that can read but not change anything", Option::Arity::kFlag},
               {"--rotate", "", "Have the running service replace it first", Option::Arity::kFlag}}),
          .examples = {"curl -H \"Authorization: Bearer $(etwlens token)\" http://127.0.0.1:7380/api/v1/status",
                       "etwlens token --read-only --rotate"},
          .run = print_token};
}

}  // namespace etwlens::cli
