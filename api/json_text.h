#pragma once

#include <string>

#include "api/json.h"

namespace etwlens::api {

// On one line. Text from a trace that is not UTF-8 is mended, where dump() would throw.
std::string json_text(const Json& value, bool as_ascii = false);

}  // namespace etwlens::api
