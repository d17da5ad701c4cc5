#pragma once

#include <nlohmann/json_fwd.hpp>

namespace etwlens::api {

// Keeps fields in the order they were written. Only source files include <nlohmann/json.hpp>.
using Json = nlohmann::ordered_json;

}  // namespace etwlens::api
