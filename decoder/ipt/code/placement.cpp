#include "decoder/ipt/code/placement.h"

#include <fmt/core.h>

#include "decoder/base/error.h"
#include "decoder/base/text.h"

namespace etwlens::ipt {

Placement parse_placement(std::string_view text) {
  const size_t at = text.rfind('@');
  if (at == std::string_view::npos) return {std::string(text)};
  const std::string_view spelled = trim(text.substr(at + 1));
  const bool has_prefix = equals_ignoring_case(spelled.substr(0, 2), "0x");
  const std::optional<uint64_t> base = parse_unsigned("0x" + std::string(spelled.substr(has_prefix ? 2 : 0)));
  // Bare digits could be meant as hex or as decimal.
  if (!base || (!has_prefix && *base != 0 && spelled.find('`') == std::string_view::npos)) {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("In {}, what follows the @ is not an address.", text),
                "Give the base in hex that starts with 0x, as in code.bin@0x401000.");
  }
  return {std::string(text.substr(0, at)), base};
}

}  // namespace etwlens::ipt
