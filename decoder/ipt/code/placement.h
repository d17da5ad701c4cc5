#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace etwlens::ipt {

// An image as a user names it, and where it was loaded.
struct Placement {
  std::string name;
  std::optional<uint64_t> base;
};

// "NAME" or "NAME@BASE". The base is hex, with 0x or with a debugger's backtick; anything else throws Error.
Placement parse_placement(std::string_view text);

}  // namespace etwlens::ipt
