#pragma once

#include <string_view>

namespace etwlens::api {

// What a route needs, and what a caller has. Each includes those before it.
enum class Scope { kOpen, kRead, kControl };

constexpr std::string_view scope_name(Scope scope) {
  if (scope == Scope::kOpen) return "open";
  return scope == Scope::kRead ? "read" : "control";
}

}  // namespace etwlens::api
