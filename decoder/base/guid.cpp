#include "decoder/base/guid.h"

#include "decoder/base/text.h"

namespace etwlens {

std::string Guid::to_string() const {
  const std::string digits = hex_bytes(bytes);
  std::string text(36, '-');
  for (size_t index = 0; index < bytes.size(); ++index) {
    text[kTextOffsets[index]] = digits[2 * index];
    text[kTextOffsets[index] + 1] = digits[2 * index + 1];
  }
  return text;
}

}  // namespace etwlens
