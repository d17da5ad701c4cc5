#include "api/json_text.h"

#include <nlohmann/json.hpp>

namespace etwlens::api {

std::string json_text(const Json& value, bool as_ascii) {
  return value.dump(-1, ' ', as_ascii, Json::error_handler_t::replace);
}

}  // namespace etwlens::api
