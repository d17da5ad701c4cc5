#include "api/routing/target.h"

#include <algorithm>
#include <charconv>

#include <fmt/core.h>

#include "decoder/base/error.h"
#include "decoder/base/text.h"

namespace etwlens::api {
namespace {

std::string percent_decode(std::string_view text) {
  std::string decoded;
  for (size_t index = 0; index < text.size(); ++index) {
    if (text[index] != '%') {
      decoded += text[index];
      continue;
    }
    const std::string_view digits = text.substr(index + 1, 2);
    uint8_t byte = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16).ptr - digits.data() != 2) {
      throw Error(ErrorCode::kInvalidArgument, "The URL has a % that is not followed by two hex digits.",
                  "Write a percent sign as %25, or let curl do it with --url-query or --data-urlencode.");
    }
    decoded += static_cast<char>(byte);
    index += 2;
  }
  if (!is_utf8(decoded) || decoded.find('\0') != std::string::npos) {
    throw Error(ErrorCode::kInvalidArgument, "The URL holds bytes that are not UTF-8 text.",
                "Percent-encode the UTF-8 form of each character, such as %C3%BC for ü.");
  }
  return decoded;
}

bool is_unreserved(char letter) {
  const int lower = letter | 0x20;
  return (lower >= 'a' && lower <= 'z') || (letter >= '0' && letter <= '9') ||
         std::string_view("-._~").find(letter) != std::string_view::npos;
}

}  // namespace

Target parse_target(std::string_view target) {
  const size_t mark = target.find('?');
  Target parsed;
  for (const std::string_view segment : split(target.substr(0, mark), '/')) {
    parsed.segments.push_back(percent_decode(segment));
  }
  if (mark != std::string_view::npos) parsed.query = parse_query(target.substr(mark + 1));
  return parsed;
}

NamedTexts parse_query(std::string_view query) {
  std::string spaced(query);
  std::replace(spaced.begin(), spaced.end(), '+', ' ');
  NamedTexts pairs;
  for (const std::string_view pair : split(spaced, '&')) {
    const size_t mark = pair.find('=');
    pairs.emplace_back(percent_decode(pair.substr(0, mark)),
                       mark == std::string_view::npos ? "" : percent_decode(pair.substr(mark + 1)));
  }
  return pairs;
}

std::string percent_encode(std::string_view text) {
  std::string encoded;
  for (const char letter : text) {
    encoded += is_unreserved(letter) ? std::string(1, letter) : fmt::format("%{:02X}", static_cast<uint8_t>(letter));
  }
  return encoded;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    if (end > start) pieces.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

}  // namespace etwlens::api
