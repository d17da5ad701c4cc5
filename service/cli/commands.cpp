#include "service/cli/commands.h"

namespace etwlens::cli {

Command root_command() {
  Command root = {
      .name = "etwlens",
      .summary = "Record and import Windows event traces, and answer questions about them over HTTP",
      .examples = {"etwlens serve --demo", "etwlens import trace.etl",
                   "etwlens query latest \"SELECT name, count(*) FROM events GROUP BY 1\"", "etwlens open",
                   "etwlens help query"},
      .notes =
          "Exit codes: 0 done, 1 failed, 2 wrong command line or configuration, 3 service not running, 4 denied,\n"
          "5 no ETW, 6 damage found, 130 interrupted, 141 output closed."};
  const auto add = [&root](const std::string& heading, std::vector<Command> commands) {
    for (Command& command : commands) {
      command.heading = heading;
      root.subcommands.push_back(std::move(command));
    }
  };
  add("Run the service", {serve_command(), service_command(), config_command(), check_command(), doctor_command()});
  add("Use the running service",
      {open_command(), token_command(), import_command(), query_command(), api_command(), bundle_command()});
  add("Work on files, without the service", {ipt_command(), heap_command()});
  add(kHiddenFromHelp, {doctor_subject_command()});
  return root;
}

}  // namespace etwlens::cli
