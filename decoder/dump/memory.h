#pragma once

#include <optional>
#include <string>
#include <vector>

#include "decoder/base/byte_source.h"

namespace etwlens::dump {

constexpr uint64_t kPageSize = 4096;

// Why an address cannot be read.
enum class Absence : uint8_t {
  kNotInDump,  // the dump left it out, or does not say whether there was anything
  kNotMapped,  // the page tables had no page there: it was unused, or paged out
  kCutOff,     // the dump lists it, but the file ends too soon
};

// An address space as a dump holds it. Bytes come from the file as they are asked for, and what is absent is never
// made up. Any number of threads may read at once.
class Memory {
 public:
  virtual ~Memory() = default;

  // Copies the bytes from `address` on, and returns their number: fewer than asked where the first absent byte is.
  virtual size_t read(uint64_t address, MutableBytes into) const = 0;
  // For an address that cannot be read.
  virtual Absence why_absent(uint64_t address) const = 0;
  // For an address that cannot be read: a later one, up to which all are absent for the same reason, or 0 for the end.
  virtual uint64_t skip_absent(uint64_t address) const = 0;

  // Up to `count` bytes, which the caller has bounded.
  ByteBuffer bytes(uint64_t address, size_t count) const;
  template <typename T>
  std::optional<T> value(uint64_t address) const {
    T result;
    if (read(address, {reinterpret_cast<uint8_t*>(&result), sizeof(T)}) != sizeof(T)) return std::nullopt;
    return result;
  }
};

// A run of addresses, and where its bytes lie in the file.
struct Extent {
  uint64_t address = 0;
  uint64_t size = 0;
  uint64_t offset = 0;
};

// Memory that a dump describes by a list. It borrows the file.
class ListedMemory final : public Memory {
 public:
  // The extents may come in any order, overlap, be empty or lie past the file's end.
  ListedMemory(const ByteSource& file, std::vector<Extent> extents);

  size_t read(uint64_t address, MutableBytes into) const override;
  Absence why_absent(uint64_t address) const override;
  uint64_t skip_absent(uint64_t address) const override;

  uint64_t held_bytes() const { return held_bytes_; }
  uint64_t cut_off_bytes() const { return cut_off_bytes_; }

 private:
  const ByteSource& file_;
  std::vector<Extent> held_;  // both by address, without overlaps
  std::vector<Extent> cut_off_;
  uint64_t held_bytes_ = 0;
  uint64_t cut_off_bytes_ = 0;
};

}  // namespace etwlens::dump
