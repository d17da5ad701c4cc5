#pragma once

#include <optional>
#include <string>

#include "service/cli/command.h"

namespace etwlens::cli {

// A sentence on what the user may have meant by a word that `command` does not take.
std::optional<std::string> suggestion_for(const std::string& word, const Command& command, bool is_root);

}  // namespace etwlens::cli
