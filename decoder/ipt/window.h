#pragma once

#include <cstdint>

namespace etwlens::ipt {

// A stretch of a list, by index.
struct Window {
  uint64_t first = 0;
  uint64_t count = UINT64_MAX;

  bool contains(uint64_t index) const { return index >= first && index - first < count; }
};

}  // namespace etwlens::ipt
