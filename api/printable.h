#pragma once

#include <string>
#include <string_view>

namespace etwlens::api {

// For logs and terminals. Control characters, those that reorder or break a line, and bytes that are not UTF-8 become
// escapes: \n, \u001b, \xff. The first two kinds are also valid in a JSON string.
std::string printable(std::string_view text);

}  // namespace etwlens::api
