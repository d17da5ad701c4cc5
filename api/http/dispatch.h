#pragma once

#include <cpprest/http_msg.h>

#include "api/http/server.h"

namespace etwlens::http {

// Gives the request to `handler` as an Exchange, or answers it if the listener has refused its head.
void dispatch(const web::http::http_request& request, const ServerOptions& options, const Handler& handler);

}  // namespace etwlens::http
