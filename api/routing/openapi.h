#pragma once

#include "api/routing/route.h"

namespace etwlens::api {

// OpenAPI 3.1.
Json openapi_document(const RouteTable& routes);

}  // namespace etwlens::api
