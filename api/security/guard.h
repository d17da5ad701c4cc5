#pragma once

#include "api/http/exchange.h"
#include "api/security/credentials.h"

namespace etwlens::api {

// Runs on every request before it is routed. Throws Error (kForbidden) for one that comes from another machine or
// another site. Otherwise gives the scope of its token, which is kOpen without a right one.
Scope admit(const http::RequestHead& head, const Credentials& credentials);

// Throws Error: kUnauthorized without a token, kForbidden with too small a one.
void require_scope(Scope needed, Scope caller, const http::RequestHead& head);

// For every reply.
void add_security_headers(http::Headers& headers);

}  // namespace etwlens::api
