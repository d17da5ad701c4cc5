#include "storage/queries/sql.h"

#include <algorithm>
#include <utility>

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

// JSON spells a control character with up to six bytes.
size_t escaped_size_of(std::string_view text) {
  return text.size() + 5 * std::ranges::count_if(text, [](uint8_t byte) { return byte < ' '; });
}

size_t size_of(const Cell& cell) {
  const auto* const text = std::get_if<std::string>(&cell);
  const auto* const bytes = std::get_if<ByteBuffer>(&cell);
  return kBytesPerCell + (text != nullptr ? escaped_size_of(*text) : 0) + (bytes != nullptr ? bytes->size() : 0);
}

}  // namespace

SqlRows::SqlRows(TraceReader& reader, const std::string& sql, const SqlLimits& limits)
    : sandbox_(reader, limits), statement_(sandbox_.prepare(sql)), max_row_bytes_(limits.result_bytes) {
  for (int column = 0; column < sqlite3_column_count(statement_.handle()); ++column) {
    const char* const name = sqlite3_column_name(statement_.handle(), column);
    columns_.push_back(narrow_to_utf8(as_bytes(name != nullptr ? name : "")));
  }
}

bool SqlRows::next(std::vector<Cell>& row) {
  try {
    return read_row(row);
  } catch (const std::bad_alloc&) {
    throw sandbox_.out_of_memory();
  }
}

bool SqlRows::read_row(std::vector<Cell>& row) {
  row.clear();
  if (!sandbox_.step(statement_)) return false;
  row.reserve(columns_.size());
  const size_t before = bytes_;
  for (size_t column = 0; column < columns_.size(); ++column) {
    bytes_ += size_of(row.emplace_back(cell_at(statement_, static_cast<int>(column))));
    if (bytes_ - before > max_row_bytes_) {
      throw Error(ErrorCode::kUnreadable, fmt::format("A row has more than {} MiB.", max_row_bytes_ >> 20),
                  "Select fewer or smaller values.");
    }
  }
  return true;
}

SqlResult run_sql(TraceReader& reader, const std::string& sql, const SqlLimits& limits) {
  SqlRows rows(reader, sql, limits);
  SqlResult result{rows.columns()};
  for (std::vector<Cell> row; rows.next(row);) {
    result.rows.push_back(std::exchange(row, {}));
    if (result.rows.size() > limits.rows || rows.bytes() > limits.result_bytes) {
      throw Error(ErrorCode::kUnreadable,
                  fmt::format("The result has more than {} rows or {} MiB.", limits.rows, limits.result_bytes >> 20),
                  "Add LIMIT, or narrow the query. With format=csv or format=jsonl there is no such limit.");
    }
  }
  return result;
}

}  // namespace etwlens::storage
