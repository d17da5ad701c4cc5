#pragma once

#include <string>
#include <string_view>

#include "decoder/base/bytes.h"

namespace etwlens {

// Bounds-checked reading. A read past the end throws Error(kUnreadable), naming `subject`.
class ByteCursor {
 public:
  // `subject` completes "... is cut short", such as "The heap stream". It must outlive the cursor.
  ByteCursor(Bytes bytes, std::string_view subject) : bytes_(bytes), subject_(subject) {}

  size_t offset() const { return offset_; }
  size_t remaining() const { return bytes_.size() - offset_; }
  bool at_end() const { return offset_ == bytes_.size(); }

  Bytes take(uint64_t count) {
    if (count > remaining()) fail(count);
    const Bytes taken = bytes_.subspan(offset_, count);
    offset_ += count;
    return taken;
  }
  Bytes rest() { return take(remaining()); }
  void skip(uint64_t count) { take(count); }
  void seek(uint64_t offset) {
    offset_ = 0;
    skip(offset);
  }

  template <typename T>
  T read() {
    return load<T>(take(sizeof(T)).data());
  }
  uint8_t u8() { return read<uint8_t>(); }
  uint16_t u16() { return read<uint16_t>(); }
  uint32_t u32() { return read<uint32_t>(); }
  uint64_t u64() { return read<uint64_t>(); }
  int64_t i64() { return read<int64_t>(); }
  uint64_t pointer(size_t pointer_size) { return pointer_size == 4 ? u32() : u64(); }

  // LEB128.
  uint64_t varint() {
    if (offset_ < bytes_.size() && bytes_[offset_] < 0x80) return bytes_[offset_++];
    return long_varint();
  }
  // Zigzag, then LEB128.
  int64_t signed_varint() {
    const uint64_t folded = varint();
    return static_cast<int64_t>((folded >> 1) ^ (0 - (folded & 1)));
  }

  // Text up to a zero, or to the end where a writer left the zero out. Both give valid UTF-8.
  std::string utf16_string();
  std::string narrow_string();

 private:
  uint64_t long_varint();
  [[noreturn]] void fail(uint64_t wanted) const;

  Bytes bytes_;
  std::string_view subject_;
  size_t offset_ = 0;
};

}  // namespace etwlens
