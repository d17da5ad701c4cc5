#pragma once

#include <cstddef>

#include "api/json.h"

namespace etwlens::api {

// A page of large items ends early, with a cursor. What is stored says little: an event of 300 bytes can decode to
// megabytes.
constexpr size_t kMaxPageBytes = size_t{32} << 20;

// About what the value takes, in memory or as text.
size_t json_bytes(const Json& value);

}  // namespace etwlens::api
