#pragma once

#include <string_view>

#include "api/json.h"

namespace etwlens::api {

constexpr int kMaxJsonDepth = 32;
constexpr size_t kMaxJsonValues = 10'000;

// A client's JSON. Throws Error (kInvalidArgument) if it is malformed, repeats a key or passes a limit. `subject`
// begins the sentence, such as "The body".
Json parse_json_input(std::string_view text, std::string_view subject);

}  // namespace etwlens::api
