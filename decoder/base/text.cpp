#include "decoder/base/text.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "decoder/base/ascii.h"

namespace etwlens {
namespace {

constexpr char32_t kReplacement = 0xFFFD;
constexpr char32_t kLastCodePoint = 0x10FFFF;
constexpr std::string_view kHexDigits = "0123456789abcdef";

// Bytes 0x80 to 0x9F; the rest of Windows-1252 equals Latin-1.
constexpr std::array<char16_t, 32> kWindows1252 = {0x20AC, 0x81,   0x201A, 0x192,  0x201E, 0x2026, 0x2020, 0x2021,
                                                   0x2C6,  0x2030, 0x160,  0x2039, 0x152,  0x8D,   0x17D,  0x8F,
                                                   0x90,   0x2018, 0x2019, 0x201C, 0x201D, 0x2022, 0x2013, 0x2014,
                                                   0x2DC,  0x2122, 0x161,  0x203A, 0x153,  0x9D,   0x17E,  0x178};

bool is_surrogate(char32_t code) {
  return code >= 0xD800 && code < 0xE000;
}

void append_utf8(std::string& text, char32_t code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  const int tail = 1 + static_cast<int>(code >= 0x800) + static_cast<int>(code >= 0x10000);
  text += static_cast<char>((0xFF80 >> tail) | (code >> (6 * tail)));
  for (int shift = 6 * (tail - 1); shift >= 0; shift -= 6) text += static_cast<char>(0x80 | ((code >> shift) & 0x3F));
}

// Removes one character from the front; a malformed one loses its first byte only.
std::optional<char32_t> take_utf8(std::string_view& text) {
  const auto lead = static_cast<uint8_t>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  const auto tail = static_cast<size_t>(std::countl_one(lead) - 1);
  if (tail < 1 || tail > 3 || tail > text.size()) return std::nullopt;
  char32_t code = lead & (0x3FU >> tail);
  for (const uint8_t byte : as_bytes(text.substr(0, tail))) {
    if ((byte & 0xC0) != 0x80) return std::nullopt;
    code = (code << 6) | (byte & 0x3FU);
  }
  constexpr std::array<char32_t, 4> kSmallest = {0, 0x80, 0x800, 0x10000};
  if (code < kSmallest[tail] || code > kLastCodePoint || is_surrogate(code)) return std::nullopt;
  text.remove_prefix(tail);
  return code;
}

std::string utf16_big_endian_to_utf8(Bytes utf16) {
  ByteBuffer swapped(utf16.begin(), utf16.end());
  for (size_t at = 0; at + 1 < swapped.size(); at += 2) std::swap(swapped[at], swapped[at + 1]);
  return utf16_to_utf8(swapped);
}

std::string utf32_to_utf8(Bytes utf32) {
  std::string text;
  for (size_t at = 0; at + sizeof(uint32_t) <= utf32.size(); at += sizeof(uint32_t)) {
    const char32_t code = load<uint32_t>(&utf32[at]);
    append_utf8(text, code > kLastCodePoint || is_surrogate(code) ? kReplacement : code);
  }
  return text;
}

}  // namespace

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    if (!take_utf8(text)) return false;
  }
  return true;
}

std::string utf16_to_utf8(Bytes utf16) {
  std::string text;
  text.reserve(utf16.size() / 2);
  for (size_t at = 0; at + 2 <= utf16.size(); at += 2) {
    char32_t code = load<uint16_t>(&utf16[at]);
    if (is_surrogate(code)) {
      const char32_t low = at + 4 <= utf16.size() ? load<uint16_t>(&utf16[at + 2]) : 0;
      const bool paired = code < 0xDC00 && low >= 0xDC00 && low < 0xE000;
      code = paired ? 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00) : kReplacement;
      if (paired) at += 2;
    }
    append_utf8(text, code);
  }
  return text;
}

std::u16string utf8_to_utf16(std::string_view text) {
  std::u16string units;
  while (!text.empty()) {
    const char32_t code = take_utf8(text).value_or(kReplacement);
    if (code < 0x10000) {
      units += static_cast<char16_t>(code);
    } else {
      units += static_cast<char16_t>(0xD800 + ((code - 0x10000) >> 10));
      units += static_cast<char16_t>(0xDC00 + (code & 0x3FF));
    }
  }
  return units;
}

std::string narrow_to_utf8(Bytes text) {
  if (is_utf8(as_text(text))) return std::string(as_text(text));
  std::string converted;
  for (const uint8_t byte : text) {
    append_utf8(converted, byte >= 0x80 && byte < 0xA0 ? kWindows1252[byte - 0x80U] : char16_t{byte});
  }
  return converted;
}

std::string decode_text_file(Bytes file) {
  const std::string_view text = as_text(file);
  if (text.starts_with("\xEF\xBB\xBF")) return narrow_to_utf8(file.subspan(3));
  if (text.starts_with(std::string_view("\xFF\xFE\0\0", 4))) return utf32_to_utf8(file.subspan(4));
  if (text.starts_with("\xFF\xFE")) return utf16_to_utf8(file.subspan(2));
  if (text.starts_with("\xFE\xFF")) return utf16_big_endian_to_utf8(file.subspan(2));
  // Without a BOM, UTF-16 shows in the zero half of its first ASCII character.
  if (file.size() >= 2 && file[0] != 0 && file[1] == 0) return utf16_to_utf8(file);
  if (file.size() >= 2 && file[0] == 0 && file[1] != 0) return utf16_big_endian_to_utf8(file);
  return narrow_to_utf8(file);
}

std::string to_lower_ascii(std::string_view text) {
  std::string lowered(text);
  std::ranges::transform(lowered, lowered.begin(), lower_ascii);
  return lowered;
}

bool equals_ignoring_case(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, {}, lower_ascii, lower_ascii);
}

bool contains_ignoring_case(std::string_view text, std::string_view part) {
  const auto same = [](char left, char right) { return lower_ascii(left) == lower_ascii(right); };
  return part.empty() || std::search(text.begin(), text.end(), part.begin(), part.end(), same) != text.end();
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string_view base_name(std::string_view path) {
  return path.substr(path.find_last_of("/\\") + 1);
}

std::string hex_address(uint64_t address) {
  std::array<char, 18> text = {'0', 'x'};
  return {text.data(), std::to_chars(text.data() + 2, text.data() + text.size(), address, 16).ptr};
}

std::string sortable_hex_address(uint64_t address) {
  std::string text = hex_address(address);
  return text.insert(2, 18 - text.size(), '0');
}

std::string hex_bytes(Bytes bytes) {
  std::string text;
  text.reserve(bytes.size() * 2);
  for (const uint8_t byte : bytes) {
    text += kHexDigits[byte >> 4];
    text += kHexDigits[byte & 0xF];
  }
  return text;
}

std::optional<uint64_t> parse_unsigned(std::string_view text) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  std::string digits(text.substr(is_hex ? 2 : 0));
  if (is_hex) std::erase(digits, '`');
  uint64_t value = 0;
  const char* const end = digits.data() + digits.size();
  const auto [stop, fault] = std::from_chars(digits.data(), end, value, is_hex ? 16 : 10);
  if (fault != std::errc{} || stop != end) return std::nullopt;
  return value;
}

}  // namespace etwlens
