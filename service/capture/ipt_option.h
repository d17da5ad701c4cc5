#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "service/base/state_file.h"

// Windows does not document the option word of a processor trace. `etwlens doctor` reads it from a recording by WPR,
// and keeps it in the data folder.
namespace etwlens::capture {

constexpr StateFormat kIptOptionFormat{"ipt-option.json", 1};

// A file that cannot be read is logged, and gives nothing.
std::optional<uint64_t> learned_ipt_option(const std::string& data_folder);
void keep_ipt_option(const std::string& data_folder, uint64_t option);

}  // namespace etwlens::capture
