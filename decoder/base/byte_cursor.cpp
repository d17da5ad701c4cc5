#include "decoder/base/byte_cursor.h"

#include <algorithm>

#include "decoder/base/error.h"
#include "decoder/base/text.h"

namespace etwlens {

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
