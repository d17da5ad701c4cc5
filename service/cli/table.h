#pragma once

#include <string>

#include "api/json.h"

// A query's result, {columns, rows}, as text.
namespace etwlens::cli {

// Aligned, with numbers to the right and control characters escaped.
std::string to_table(const api::Json& result);
// Text that a spreadsheet would run as a formula gets a leading apostrophe.
std::string to_csv(const api::Json& result);

}  // namespace etwlens::cli
