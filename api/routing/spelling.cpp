#include "api/routing/spelling.h"

#include <algorithm>

#include "decoder/base/text.h"

namespace etwlens::api {
namespace {

constexpr size_t kMaxComparedBytes = 128;
constexpr size_t kMaxQuotedBytes = 80;

}  // namespace

size_t edit_distance(std::string_view left, std::string_view right) {
  const std::string from = to_lower_ascii(left.substr(0, kMaxComparedBytes));
  const std::string to = to_lower_ascii(right.substr(0, kMaxComparedBytes));
  std::vector<std::vector<size_t>> cost(from.size() + 1, std::vector<size_t>(to.size() + 1));
  for (size_t row = 0; row <= from.size(); ++row) {
    for (size_t column = 0; column <= to.size(); ++column) {
      size_t& best = cost[row][column];
      best = row + column;
      if (row == 0 || column == 0) continue;
      const size_t change = from[row - 1] == to[column - 1] ? 0 : 1;
      best = std::min({cost[row - 1][column] + 1, cost[row][column - 1] + 1, cost[row - 1][column - 1] + change});
      if (row > 1 && column > 1 && from[row - 1] == to[column - 2] && from[row - 2] == to[column - 1]) {
        best = std::min(best, cost[row - 2][column - 2] + 1);
      }
    }
  }
  return cost.back().back();
}

std::optional<std::string> nearest_name(std::string_view name, const std::vector<std::string>& known) {
  std::optional<std::string> nearest;
  size_t least = name.size() / 3 + 2;
  for (const std::string& candidate : known) {
    if (const size_t distance = edit_distance(name, candidate); distance < least) {
      least = distance;
      nearest = candidate;
    }
  }
  return nearest;
}

std::string list_of(const std::vector<std::string>& words, std::string_view last_joint) {
  std::string list;
  for (size_t index = 0; index < words.size(); ++index) {
    if (index > 0) list += index + 1 < words.size() ? ", " : ' ' + std::string(last_joint) + ' ';
    list += words[index];
  }
  return list;
}

std::string in_quotes(std::string_view text) {
  if (text.size() <= kMaxQuotedBytes) return '"' + std::string(text) + '"';
  size_t end = kMaxQuotedBytes;
  while (end > 0 && (text[end] & 0xc0) == 0x80) --end;  // not inside a character
  return '"' + std::string(text.substr(0, end)) + "...\"";
}

}  // namespace etwlens::api
