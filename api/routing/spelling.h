#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Helps error messages to say what was meant.
namespace etwlens::api {

// Insertions, deletions, changes and swaps of neighbours, ignoring case.
size_t edit_distance(std::string_view left, std::string_view right);
// The known name that `name` is probably a slip for.
std::optional<std::string> nearest_name(std::string_view name, const std::vector<std::string>& known);
// "a, b or c"
std::string list_of(const std::vector<std::string>& words, std::string_view last_joint);
// A user's text in double quotes, shortened if it is long.
std::string in_quotes(std::string_view text);

}  // namespace etwlens::api
