#pragma once

#include <string>
#include <vector>

#include "service/cli/command.h"
#include "service/config/symbol_choices.h"

namespace etwlens::cli {

// `options`, followed by those that say where images and PDBs are sought.
std::vector<Option> with_symbol_options(std::vector<Option> options);
config::SymbolChoices given_symbol_choices(const Values& values);

// For a command that needs no service, and so waits for its downloads. Give the result to a Store or a SymbolLibrary.
// The folders of `images`, files that the user named, are searched first.
storage::SymbolSettings symbol_settings(const Values& values, const std::vector<std::string>& images = {});

}  // namespace etwlens::cli
