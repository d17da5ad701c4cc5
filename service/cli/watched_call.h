#pragma once

#include "service/cli/connection.h"

namespace etwlens::cli {

// Connection::call for long work, which Ctrl+C cancels. A terminal shows the upload's progress and then the job's, as
// `activity`.
api::Json watched_call(const Connection& connection, http::ClientRequest request, std::string_view activity);

}  // namespace etwlens::cli
