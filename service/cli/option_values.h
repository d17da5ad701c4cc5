#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "service/cli/command.h"

// An option's value as what it stands for. Each throws kInvalidArgument, and names the option.
namespace etwlens::cli {

// One of `choices`, typed in any case. The first is the default.
std::string chosen_word(const Values& values, const std::string& option, const std::vector<std::string>& choices);
// In decimal, or with 0x in hex.
std::optional<uint64_t> given_number(const Values& values, const std::string& option, uint64_t most = UINT64_MAX);
std::optional<int64_t> given_signed_number(const Values& values, const std::string& option);
void refuse_together(const Values& values, const std::string& one, const std::string& other);

}  // namespace etwlens::cli
