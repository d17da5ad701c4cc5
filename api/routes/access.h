#pragma once

#include "api/routing/route.h"
#include "api/security/credentials.h"

namespace etwlens::api {

// Signing the page in, and rotating tokens.
void add_access_routes(RouteTable& routes, Credentials& credentials);

}  // namespace etwlens::api
