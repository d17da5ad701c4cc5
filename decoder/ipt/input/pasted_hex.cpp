#include "decoder/ipt/input/pasted_hex.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include <fmt/core.h>

#include "decoder/base/error.h"
#include "decoder/ipt/input/hex_dump.h"

namespace etwlens::ipt {
namespace {

constexpr std::string_view kSeparators = " \t\r\n,;:-\"'`{}[]()\x1A";
// What word processors and web pages make of spaces, dashes and quotes, and the mark that joined files carry.
constexpr std::array<std::string_view, 9> kWideSeparators = {"\xC2\xA0",     "\xE2\x80\x8B", "\xE2\x80\x93",
                                                             "\xE2\x80\x94", "\xE2\x80\x98", "\xE2\x80\x99",
                                                             "\xE2\x80\x9C", "\xE2\x80\x9D", "\xEF\xBB\xBF"};
constexpr std::string_view kOddDigit = "a digit without its partner";
constexpr size_t kFewestDigits = 32;  // those of one PSB

size_t separator_length(std::string_view text) {
  if (text[0] == '\0' || kSeparators.find(text[0]) != std::string_view::npos) return 1;
  for (const std::string_view wide : kWideSeparators) {
    if (text.starts_with(wide)) return wide.size();
  }
  return 0;
}

size_t prefix_length(std::string_view text) {
  return text.starts_with("0x") || text.starts_with("0X") || text.starts_with("\\x") ? 2 : 0;
}

class PlainHexReader {
 public:
  explicit PlainHexReader(std::string_view text) : text_(text) {}

  HexReading read() && {
    while (at_ < text_.size() && !reading_.mistake) {
      const size_t separator = separator_length(text_.substr(at_));
      at_ += separator;
      if (separator == 0) read_group();
    }
    return std::move(reading_);
  }

 private:
  void read_group() {
    const size_t prefix = prefix_length(text_.substr(at_));
    at_ += prefix;
    size_t digits = digits_at(at_);
    if (digits == 0) {
      reading_.mistake = {at_, "a character that is no hex digit"};
      return;
    }
    // "0x2" is a whole byte, unless the console broke the line there.
    if (prefix != 0 && digits == 1 && !partner_on_next_line(at_ + 1)) {
      reading_.bytes.push_back(static_cast<uint8_t>(hex_value(text_[at_++])));
      return;
    }
    while (digits > 0) digits = read_digits(digits);
  }

  // Returns the number of digits with which the group goes on in the next line.
  size_t read_digits(size_t digits) {
    for (; digits >= 2; digits -= 2, at_ += 2) reading_.bytes.push_back(hex_byte(text_.substr(at_)));
    if (digits == 0) return 0;
    const size_t lone = at_++;
    if (const std::optional<size_t> partner = partner_on_next_line(at_)) {
      reading_.bytes.push_back(static_cast<uint8_t>(hex_value(text_[lone]) * 16 + hex_value(text_[*partner])));
      at_ = *partner + 1;
      return digits_at(at_);
    }
    // Before a stray character, that character is the mistake.
    if (at_ == text_.size() || separator_length(text_.substr(at_)) != 0) reading_.mistake = {lone, kOddDigit};
    return 0;
  }

  std::optional<size_t> partner_on_next_line(size_t after) const {
    const size_t next = text_.find_first_not_of("\r\n", after);
    if (next == after || next == std::string_view::npos || digits_at(next) == 0) return std::nullopt;
    // Among bytes that stand apart, a whole one in the next line is no partner.
    return digits_at(next) == 2 && next + 2 < text_.size() && text_[next + 2] == ' ' ? std::nullopt
                                                                                     : std::optional(next);
  }

  // The 0 of a following 0x is not counted.
  size_t digits_at(size_t offset) const {
    const size_t digits = count_hex_digits(text_.substr(offset));
    return digits > 0 && prefix_length(text_.substr(offset + digits - 1)) != 0 ? digits - 1 : digits;
  }

  std::string_view text_;
  size_t at_ = 0;
  HexReading reading_;
};

// Whether the text was meant as a trace: it spells part of a PSB, or has hardly anything but digits in it.
bool is_nearly_hex(std::string_view text) {
  constexpr uint64_t kPartOfPsb = 0x028202820282;  // a dump's row holds at least this much of one
  constexpr uint64_t kPartMask = 0xFFFFFFFFFFFF;
  constexpr size_t kDigitsPerStray = 50;
  uint64_t recent = 0;
  size_t digits = 0;
  size_t strays = 0;
  for (size_t at = 0; at < text.size();) {
    const size_t skipped = std::max(prefix_length(text.substr(at)), separator_length(text.substr(at)));
    at += skipped;
    if (skipped != 0) continue;
    const int value = hex_value(text[at++]);
    if (value < 0) {
      ++strays;
      continue;
    }
    ++digits;
    recent = recent << 4 | static_cast<uint64_t>(value);
    if ((recent & kPartMask) == kPartOfPsb) return true;
  }
  const bool has_letters = text.find_first_of("abcdefABCDEF") != std::string_view::npos;
  return has_letters && digits >= kFewestDigits && strays * kDigitsPerStray <= digits;
}

// PowerShell prints bytes in decimal and drops leading zeros, and JSON holds them in base64. A PSB shows which it is.
void refuse_other_notations(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 3> kSpellingsOfPsb = {
      {{" 2 130 2 130 2 130 2 130 ", "in decimal"},
       {" 2 82 2 82 2 82 2 82 ", "with one digit for the bytes below 0x10"},
       {"AoICggKCAoIC", "in base64"}}};
  constexpr size_t kSearchedBytes = 1 << 20;
  std::string words = " ";
  for (const char letter : text.substr(0, kSearchedBytes)) {
    const bool parts_words = kSeparators.find(letter) != std::string_view::npos;
    if (!parts_words || words.back() != ' ') words += parts_words ? ' ' : letter;
  }
  for (const auto& [spelling, notation] : kSpellingsOfPsb) {
    if (words.find(spelling) == std::string::npos) continue;
    throw Error(
        ErrorCode::kUnreadable, fmt::format("This is Intel PT written {}.", notation),
        "Give the bytes themselves, or two hex digits for each. In PowerShell: [BitConverter]::ToString($bytes)");
  }
}

[[noreturn]] void refuse(std::string_view text, const HexMistake& mistake) {
  const std::string_view before = text.substr(0, mistake.offset);
  const size_t line_start = before.rfind('\n') + 1;  // npos wraps to 0
  throw Error(ErrorCode::kUnreadable,
              fmt::format("The pasted hex has {} at line {}, column {}.", mistake.problem,
                          std::ranges::count(before, '\n') + 1, mistake.offset - line_start + 1),
              "Correct that place, or copy the whole of the event's data again and nothing else.");
}

}  // namespace

std::optional<ByteBuffer> parse_pasted_hex(std::string_view text) {
  refuse_other_notations(text);
  std::optional<HexReading> dump = read_hex_dump(text);
  HexReading reading = dump ? std::move(*dump) : PlainHexReader(text).read();
  if (!reading.mistake) return std::move(reading.bytes);
  if (is_nearly_hex(text)) refuse(text, *reading.mistake);
  return std::nullopt;
}

}  // namespace etwlens::ipt
