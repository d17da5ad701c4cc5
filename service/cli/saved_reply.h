#pragma once

#include "service/cli/connection.h"

namespace etwlens::cli {

// The file is made only once the call has succeeded, so that a problem does not replace an earlier result.
void save_reply(const Connection& connection, const http::ClientRequest& request, const std::string& path);

}  // namespace etwlens::cli
