#pragma once

#include <optional>
#include <string>
#include <vector>

#include "decoder/dump/memory.h"

// What is the same in every build's memory: the 64-bit kernel's lists and strings, and the headers of images.
namespace etwlens::dump {

struct ListWalk {
  std::vector<uint64_t> links;  // the address of each entry's LIST_ENTRY, in order
  bool complete = false;        // false if the list is broken, absent in part, or longer than the limit
};

// A broken list is also walked backwards from its head, so that one bad link loses little.
ListWalk walk_list(const Memory& memory, uint64_t head, size_t limit);

// A UNICODE_STRING, cut to `max_bytes`.
std::optional<std::string> read_unicode_string(const Memory& memory, uint64_t address, size_t max_bytes);

struct DataDirectory {
  uint32_t rva = 0;
  uint32_t size = 0;
};

// Of the image that is loaded at `base`. It is empty if the image has none, or if its headers are absent or wiped.
DataDirectory read_data_directory(const Memory& memory, uint64_t base, size_t index);

}  // namespace etwlens::dump
