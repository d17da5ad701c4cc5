#pragma once

#include <optional>
#include <string_view>

#include "decoder/base/ascii.h"
#include "decoder/base/bytes.h"

// The output of dump tools, and what its reader shares with that of plain hex.
namespace etwlens::ipt {

// How many hex digits `text` starts with.
constexpr size_t count_hex_digits(std::string_view text) {
  size_t count = 0;
  while (count < text.size() && hex_value(text[count]) >= 0) ++count;
  return count;
}

// The first two characters of `digits`.
constexpr uint8_t hex_byte(std::string_view digits) {
  return static_cast<uint8_t>(hex_value(digits[0]) * 16 + hex_value(digits[1]));
}

struct HexMistake {
  size_t offset = 0;         // in the text
  std::string_view problem;  // completes "The pasted hex has ..."
};

struct HexReading {
  ByteBuffer bytes;
  std::optional<HexMistake> mistake;
};

// Rows that start with an offset. Nothing if no two rows have offsets that fit their bytes.
std::optional<HexReading> read_hex_dump(std::string_view text);

}  // namespace etwlens::ipt
