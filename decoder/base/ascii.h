#pragma once

namespace etwlens {

// Unlike those of <cctype>, these heed no locale and take any char.
constexpr bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

constexpr char lower_ascii(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

constexpr char upper_ascii(char letter) {
  return letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
}

constexpr bool is_ascii_letter(char letter) {
  return lower_ascii(letter) != upper_ascii(letter);
}

// -1 if it is no hex digit.
constexpr int hex_value(char digit) {
  if (is_digit(digit)) return digit - '0';
  const char lower = lower_ascii(digit);
  return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

}  // namespace etwlens
