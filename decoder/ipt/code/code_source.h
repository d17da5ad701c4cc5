#pragma once

#include "decoder/base/bytes.h"

namespace etwlens::ipt {

// Code as it lay in memory while the trace was recorded.
class CodeSource {
 public:
  virtual ~CodeSource() = default;

  // Copies the bytes from `address` on, and returns their number: fewer than asked where the known code ends.
  virtual size_t read(uint64_t address, MutableBytes into) const = 0;
};

}  // namespace etwlens::ipt
