#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace etwlens {

// The 16 bytes as Windows stores them, so ByteCursor::read<Guid>() and ByteWriter::write() work.
struct Guid {
  std::array<uint8_t, 16> bytes{};

  // Either case, with or without braces.
  static constexpr std::optional<Guid> parse(std::string_view text) {
    if (text.size() == 38 && text.front() == '{' && text.back() == '}') text = text.substr(1, 36);
    if (text.size() != 36 || text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-') return {};
    Guid guid;
    for (size_t index = 0; index < guid.bytes.size(); ++index) {
      const int high = hex_digit(text[kTextOffsets[index]]);
      const int low = hex_digit(text[kTextOffsets[index] + 1]);
      if (high < 0 || low < 0) return {};
      guid.bytes[index] = static_cast<uint8_t>(high * 16 + low);
    }
    return guid;
  }

  // Lower case, without braces.
  std::string to_string() const;

  friend constexpr bool operator==(const Guid&, const Guid&) = default;
  friend constexpr auto operator<=>(const Guid&, const Guid&) = default;

 private:
  // Where each byte stands in the text; the first three groups are little-endian.
  static constexpr std::array<size_t, 16> kTextOffsets = {6, 4, 2, 0, 11, 9, 16, 14, 19, 21, 24, 26, 28, 30, 32, 34};

  static constexpr int hex_digit(char digit) {
    if (digit >= '0' && digit <= '9') return digit - '0';
    const int lower = digit | 0x20;
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
  }
};

// A malformed literal does not compile.
consteval Guid operator""_guid(const char* text, size_t length) {
  return *Guid::parse({text, length});  // NOLINT(bugprone-unchecked-optional-access)
}

}  // namespace etwlens
