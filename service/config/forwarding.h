#pragma once

#include <optional>
#include <string>

#include "api/json.h"
#include "service/forward/settings.h"

namespace etwlens::config {

// From the value of the key "forward", which is null if there is none. Throws kInvalidArgument, and never quotes what
// may hold a password.
std::optional<forward::Settings> read_forwarding(const api::Json& section);

// A line for each setting but the credentials.
std::string describe_forwarding(const std::optional<forward::Settings>& settings);

}  // namespace etwlens::config
