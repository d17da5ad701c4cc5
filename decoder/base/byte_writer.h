#pragma once

#include <string_view>
#include <utility>

#include "decoder/base/bytes.h"

namespace etwlens {

// Appends little-endian values; the counterpart of ByteCursor.
class ByteWriter {
 public:
  size_t size() const { return buffer_.size(); }
  Bytes view() const { return buffer_; }
  ByteBuffer take() { return std::exchange(buffer_, {}); }
  void clear() { buffer_.clear(); }

  ByteWriter& bytes(Bytes bytes);
  ByteWriter& fill(size_t count, uint8_t byte = 0);
  ByteWriter& align(size_t alignment, uint8_t byte = 0) { return fill(align_up(size(), alignment) - size(), byte); }

  template <typename T>
  requires std::is_trivially_copyable_v<T> ByteWriter& write(const T& value) {
    return bytes({reinterpret_cast<const uint8_t*>(&value), sizeof(T)});
  }
  ByteWriter& u8(uint8_t value) {
    buffer_.push_back(value);
    return *this;
  }
  ByteWriter& u16(uint16_t value) { return write(value); }
  ByteWriter& u32(uint32_t value) { return write(value); }
  ByteWriter& u64(uint64_t value) { return write(value); }
  ByteWriter& i64(int64_t value) { return write(value); }
  ByteWriter& pointer(uint64_t value, size_t pointer_size) {
    return pointer_size == 4 ? u32(static_cast<uint32_t>(value)) : u64(value);
  }

  ByteWriter& varint(uint64_t value) {
    for (; value >= 0x80; value >>= 7) u8(static_cast<uint8_t>(value | 0x80));
    return u8(static_cast<uint8_t>(value));
  }
  ByteWriter& signed_varint(int64_t value) {
    return varint((static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63));
  }

  // Both take UTF-8 and add the closing zero.
  ByteWriter& utf16_string(std::string_view text);
  ByteWriter& narrow_string(std::string_view text) { return bytes(as_bytes(text)).u8(0); }

  // Fills in a value whose place was reserved earlier.
  template <typename T>
  void patch(size_t offset, const T& value) {
    std::memcpy(&buffer_.at(offset + sizeof(T) - 1) + 1 - sizeof(T), &value, sizeof(T));
  }

 private:
  ByteBuffer buffer_;
};

}  // namespace etwlens
