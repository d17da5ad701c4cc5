#pragma once

#include <string>

#include "storage/check/check_report.h"

// A data folder as a whole, while no service is using it: the store, and the files that the service keeps beside it.
namespace etwlens::service {

// Creates it if need be. Throws if it is in use, or if a newer etwlens wrote any file in it; nothing has changed then.
// Gives the folder back.
std::string fit_to_serve(const std::string& folder);

// Changes nothing. Throws if the folder is in use, from a newer etwlens, or no data folder.
storage::CheckReport check_data_folder(const std::string& folder);

}  // namespace etwlens::service
