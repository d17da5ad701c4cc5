#pragma once

#include <string_view>
#include <vector>

#include "api/routing/route.h"

namespace etwlens::api {

// The subject of the routes whose path has one of the words first, after /api/v1 and any /traces/{id}.
struct RouteTag {
  std::string_view name;
  std::vector<std::string_view> words;
};

// OpenAPI 3.1. The first tag also takes the routes that have no other.
Json openapi_document(const RouteTable& routes, const std::vector<RouteTag>& tags);

}  // namespace etwlens::api
