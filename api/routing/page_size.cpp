#include "api/routing/page_size.h"

#include <nlohmann/json.hpp>

namespace etwlens::api {

size_t json_bytes(const Json& value) {
  size_t bytes = sizeof(Json);
  if (value.is_string()) {
    bytes += value.get_ref<const std::string&>().size();
  } else if (value.is_array()) {
    for (const Json& element : value.get_ref<const Json::array_t&>()) bytes += json_bytes(element);
  } else if (value.is_object()) {
    for (const auto& [name, member] : value.get_ref<const Json::object_t&>()) bytes += name.size() + json_bytes(member);
  }
  return bytes;
}

}  // namespace etwlens::api
