#include "storage/queries/sql.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include "decoder/base/text.h"

namespace etwlens::storage {
namespace {

constexpr size_t kBytesPerCell = 16;

Cell cell_at(const sqlite::Statement& row, int column) {
  switch (sqlite3_column_type(row.handle(), column)) {
    case SQLITE_INTEGER: return row.integer(column);
    case SQLITE_FLOAT: return sqlite3_column_double(row.handle(), column);
    case SQLITE_TEXT: return row.text(column);
    case SQLITE_BLOB: {
      const Bytes bytes = row.blob(column);
      return ByteBuffer(bytes.begin(), bytes.end());
    }
    default: return {};
  }
}

size_t size_of(const Cell& cell) {
  const auto* const text = std::get_if<std::string>(&cell);
  const auto* const bytes = std::get_if<ByteBuffer>(&cell);
  return kBytesPerCell + (text != nullptr ? text->size() : 0) + (bytes != nullptr ? bytes->size() : 0);
}

}  // namespace

SqlResult run_sql(TraceReader& reader, const std::string& sql, const SqlLimits& limits) {
  Sandbox sandbox(reader, limits);
  sqlite::Statement statement = sandbox.prepare(sql);
  const int width = sqlite3_column_count(statement.handle());
  SqlResult result;
  for (int column = 0; column < width; ++column) {
    const char* const name = sqlite3_column_name(statement.handle(), column);
    result.columns.push_back(narrow_to_utf8(as_bytes(name != nullptr ? name : "")));
  }
  size_t bytes = 0;
  while (sandbox.step(statement)) {
    std::vector<Cell>& row = result.rows.emplace_back();
    row.reserve(result.columns.size());
    for (int column = 0; column < width && bytes <= limits.result_bytes; ++column) {
      bytes += size_of(row.emplace_back(cell_at(statement, column)));
    }
    if (result.rows.size() > limits.rows || bytes > limits.result_bytes) {
      throw Error(ErrorCode::kUnreadable,
                  fmt::format("The result has more than {} rows or {} MiB.", limits.rows, limits.result_bytes >> 20),
                  "Add LIMIT, or narrow the query. To fetch many events, page through the trace's /events.");
    }
  }
  return result;
}

}  // namespace etwlens::storage
