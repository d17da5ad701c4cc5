#pragma once

#include <optional>
#include <string>
#include <vector>

#include "decoder/dump/memory.h"

// The 64-bit kernel's lists and strings, which are the same in every build.
namespace etwlens::dump {

struct ListWalk {
  std::vector<uint64_t> links;  // the address of each entry's LIST_ENTRY, in order
  bool complete = false;        // false if the list is broken, absent in part, or longer than the limit
};

// A broken list is also walked backwards from its head, so that one bad link loses little.
ListWalk walk_list(const Memory& memory, uint64_t head, size_t limit);

// A UNICODE_STRING, cut to `max_bytes`.
std::optional<std::string> read_unicode_string(const Memory& memory, uint64_t address, size_t max_bytes);

}  // namespace etwlens::dump
