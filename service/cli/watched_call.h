#pragma once

#include "service/cli/connection.h"

namespace etwlens::cli {

// From its first call on, Ctrl+C no longer ends the process but makes this throw Error (kCancelled), so that temporary
// files and jobs can be cleared away. Make that call before any other thread starts.
void stop_if_interrupted();

// Connection::call for long work, which Ctrl+C cancels. A terminal shows the upload's progress and then the job's, as
// `activity`.
api::Json watched_call(const Connection& connection, http::ClientRequest request, std::string_view activity);

}  // namespace etwlens::cli
