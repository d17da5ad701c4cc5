#include "api/routing/request.h"

#include <stdexcept>

namespace etwlens::api {

const std::string& Request::path(std::string_view name) const {
  for (const auto& [key, value] : context_.path_values) {
    if (key == name) return value;
  }
  throw std::logic_error(context_.route + " has no {" + std::string(name) + "}");
}

}  // namespace etwlens::api
