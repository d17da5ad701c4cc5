#include "api/printable.h"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include "decoder/base/text.h"

namespace etwlens::api {
namespace {

bool is_control(char16_t unit) {
  const bool separates_or_embeds = unit >= 0x2028 && unit <= 0x202e;
  const bool isolates = unit >= 0x2066 && unit <= 0x2069;
  return unit < 0x20 || (unit >= 0x7f && unit <= 0x9f) || separates_or_embeds || isolates;
}

std::string escape(char16_t unit) {
  switch (unit) {
    case '\n': return "\\n";
    case '\r': return "\\r";
    case '\t': return "\\t";
    default: return fmt::format("\\u{:04x}", static_cast<unsigned>(unit));
  }
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const auto lead = static_cast<uint8_t>(text.front());
    std::string_view character = text.substr(0, std::max(1, std::countl_one(lead)));
    if (is_utf8(character)) {
      const char16_t unit = character.size() == 1 ? char16_t{lead} : utf8_to_utf16(character).front();
      shown += is_control(unit) ? escape(unit) : std::string(character);
    } else {
      character = text.substr(0, 1);
      shown += fmt::format("\\x{:02x}", lead);
    }
    text.remove_prefix(character.size());
  }
  return shown;
}

}  // namespace etwlens::api
