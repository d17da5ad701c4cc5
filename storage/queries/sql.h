#pragma once

#include <string>
#include <vector>

#include "storage/tables/sandbox.h"

namespace etwlens::storage {

// Its texts are std::string, and valid UTF-8.
struct SqlResult {
  std::vector<std::string> columns;
  std::vector<std::vector<Cell>> rows;
};

// Runs one SELECT from a user. A result past the limits is an error, never cut short.
SqlResult run_sql(TraceReader& reader, const std::string& sql, const SqlLimits& limits = {});

}  // namespace etwlens::storage
