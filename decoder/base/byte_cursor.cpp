#include "decoder/base/byte_cursor.h"

#include <algorithm>
#include <bit>

#include "decoder/base/error.h"
#include "decoder/base/text.h"

namespace etwlens {
namespace {

// Joins the low 7 bits of each byte: by twos, by fours, and then all.
uint64_t packed_low_bits(uint64_t word) {
  word = (word & 0x007F'007F'007F'007F) | (word & 0x7F00'7F00'7F00'7F00) >> 1;
  word = (word & 0x0000'3FFF'0000'3FFF) | (word & 0x3FFF'0000'3FFF'0000) >> 2;
  return (word & 0x0000'0000'0FFF'FFFF) | (word & 0x0FFF'FFFF'0000'0000) >> 4;
}

}  // namespace

std::string ByteCursor::utf16_string() {
  size_t length = 0;
  while (length + 2 <= remaining() && load<uint16_t>(&bytes_[offset_ + length]) != 0) length += 2;
  const Bytes text = take(length);
  skip(std::min<size_t>(2, remaining()));
  return utf16_to_utf8(text);
}

std::string ByteCursor::narrow_string() {
  const Bytes text = take(std::min(as_text(bytes_.subspan(offset_)).find('\0'), remaining()));
  skip(std::min<size_t>(1, remaining()));
  return narrow_to_utf8(text);
}

uint64_t ByteCursor::long_varint() {
  // Lengths vary at random in stacks and times, so a branch on each byte would often be guessed wrongly.
  constexpr uint64_t kHighBits = 0x8080'8080'8080'8080;
  const uint64_t word = remaining() >= sizeof(uint64_t) ? load<uint64_t>(&bytes_[offset_]) : kHighBits;
  if (const uint64_t ends = ~word & kHighBits; ends != 0) {
    offset_ += static_cast<size_t>(std::countr_zero(ends)) / 8 + 1;
    return packed_low_bits(word & (ends ^ (ends - 1)));
  }
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const uint8_t byte = u8();
    value |= static_cast<uint64_t>(byte & 0x7F) << shift;
    if (byte < 0x80) return value;
  }
  throw Error(ErrorCode::kUnreadable, std::string(subject_) + " holds a number longer than 64 bits.",
              "The data is damaged. Copy or record it again.");
}

void ByteCursor::fail(uint64_t wanted) const {
  throw Error(ErrorCode::kUnreadable,
              std::string(subject_) + " is cut short: " + std::to_string(wanted) + " bytes are needed at offset " +
                  std::to_string(offset_) + ", and " + std::to_string(remaining()) + " remain.",
              "The data is incomplete or damaged. Copy or record it again.");
}

}  // namespace etwlens
