#pragma once

#include <string>
#include <vector>

#include "storage/tables/sandbox.h"

namespace etwlens::storage {

// The rows of one SELECT from a user, as they come. Their texts are std::string, and valid UTF-8.
class SqlRows {
 public:
  SqlRows(TraceReader& reader, const std::string& sql, const SqlLimits& limits);

  const std::vector<std::string>& columns() const { return columns_; }
  // False at the end. Throws for a row of more than SqlLimits::result_bytes.
  bool next(std::vector<Cell>& row);
  // Of the rows so far.
  size_t bytes() const { return bytes_; }

 private:
  bool read_row(std::vector<Cell>& row);

  Sandbox sandbox_;
  sqlite::Statement statement_;
  std::vector<std::string> columns_;
  size_t max_row_bytes_;
  size_t bytes_ = 0;
};

struct SqlResult {
  std::vector<std::string> columns;
  std::vector<std::vector<Cell>> rows;
};

// All the rows. A result past the limits is an error, never cut short.
SqlResult run_sql(TraceReader& reader, const std::string& sql, const SqlLimits& limits = {});

}  // namespace etwlens::storage
