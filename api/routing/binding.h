#pragma once

#include "api/routing/route.h"

namespace etwlens::api {

// Joins the query and the body (empty unless the route takes JSON) into the route's checked arguments. Throws Error
// (kInvalidArgument) for a parameter that is unknown, repeated, missing or malformed.
Arguments bind_arguments(const Route& route, const NamedTexts& query, std::string_view body);

}  // namespace etwlens::api
