#pragma once

#include <map>
#include <string>
#include <string_view>

#include "api/json.h"
#include "decoder/base/error.h"

namespace etwlens::config {

// By the path of a key, such as "always_on.providers[0].name".
using KeyLines = std::map<std::string, size_t>;

// A JSON object that a person wrote, and so may have comments. An empty text is an empty object. Throws
// kInvalidArgument with the file's name, the line and the fix.
api::Json parse_json_file(const std::string& text, const std::string& file, KeyLines& lines);

// The same error, headed by the file and by the line of the key that it speaks of.
Error locate(const Error& error, const std::string& file, const KeyLines& lines);

}  // namespace etwlens::config
