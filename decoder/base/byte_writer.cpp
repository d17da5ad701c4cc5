#include "decoder/base/byte_writer.h"

#include "decoder/base/text.h"

namespace etwlens {

ByteWriter& ByteWriter::bytes(Bytes bytes) {
  buffer_.insert(buffer_.end(), bytes.begin(), bytes.end());
  return *this;
}

ByteWriter& ByteWriter::fill(size_t count, uint8_t byte) {
  buffer_.resize(buffer_.size() + count, byte);
  return *this;
}

ByteWriter& ByteWriter::utf16_string(std::string_view text) {
  for (const char16_t unit : utf8_to_utf16(text)) u16(unit);
  return u16(0);
}

}  // namespace etwlens
