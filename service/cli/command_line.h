#pragma once

#include <string>
#include <vector>

#include "service/cli/command.h"

namespace etwlens::cli {

// Runs the command that `arguments` name, or prints help or what went wrong. The first argument is the program.
ExitCode run_command_line(const Command& root, const std::vector<std::string>& arguments);

}  // namespace etwlens::cli
