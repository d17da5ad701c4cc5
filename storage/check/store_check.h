#pragma once

#include <string>

#include "storage/check/check_report.h"

// Both are for a data folder that no Store has open, and change nothing in it.
namespace etwlens::storage {

// Throws if the catalogue or any trace is from a newer etwlens.
void refuse_newer_store(const std::string& folder);

// Reads all of the catalogue, the traces and the artifacts. What a crash left unfinished is no damage: the next start
// clears it away.
CheckReport check_store(const std::string& folder);

}  // namespace etwlens::storage
