#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

// The path and query of a URL. What is malformed, or not UTF-8 once decoded, throws Error (kInvalidArgument).
namespace etwlens::api {

using NamedTexts = std::vector<std::pair<std::string, std::string>>;

struct Target {
  std::vector<std::string> segments;  // decoded, without empty ones
  NamedTexts query;
};

Target parse_target(std::string_view target);
// "a=1&b=two+words"
NamedTexts parse_query(std::string_view query);
// Escapes all but letters, digits and "-._~".
std::string percent_encode(std::string_view text);
// Without empty pieces.
std::vector<std::string_view> split(std::string_view text, char separator);

}  // namespace etwlens::api
