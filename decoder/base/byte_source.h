#pragma once

#include "decoder/base/bytes.h"

namespace etwlens {

// Random access to an input that may not fit in memory.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  virtual uint64_t size() const = 0;
  // Returns the number of bytes read, which is less than asked only at the end.
  virtual size_t read_at(uint64_t offset, MutableBytes into) const = 0;

  // Up to `count` bytes.
  ByteBuffer read(uint64_t offset, uint64_t count) const;
};

// Borrows its bytes.
class MemorySource final : public ByteSource {
 public:
  explicit MemorySource(Bytes bytes) : bytes_(bytes) {}

  uint64_t size() const override { return bytes_.size(); }
  size_t read_at(uint64_t offset, MutableBytes into) const override;

 private:
  Bytes bytes_;
};

}  // namespace etwlens
