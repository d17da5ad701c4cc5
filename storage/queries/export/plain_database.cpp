#include "storage/queries/export/plain_database.h"

#include <algorithm>

#include <fmt/core.h>
#include <sqlite3.h>

#include "decoder/base/text.h"
#include "storage/queries/export/table_rows.h"

namespace etwlens::storage {
namespace {

constexpr int kPlainDatabaseVersion = 1;

// Statement::with() needs the number of values when it is compiled.
struct CellBinder {
  int operator()(std::monostate /*null*/) const { return sqlite3_bind_null(statement, index); }
  int operator()(int64_t value) const { return sqlite3_bind_int64(statement, index, value); }
  int operator()(double value) const { return sqlite3_bind_double(statement, index, value); }
  int operator()(std::string_view text) const {
    return sqlite3_bind_text64(statement, index, text.data(), text.size(), nullptr, SQLITE_UTF8);
  }
  int operator()(const ByteBuffer& bytes) const {
    return sqlite3_bind_blob64(statement, index, bytes.data(), bytes.size(), nullptr);
  }

  sqlite3_stmt* statement;
  int index;
};

void copy_table(TraceReader& reader, const TableInfo& table, TimeRange range, sqlite::Database& database) {
  std::string columns;
  std::string places;
  for (const auto& [name, type] : table.columns) {
    columns += fmt::format("{}\"{}\" {}", columns.empty() ? "" : ", ", name, type);
    places += places.empty() ? "?" : ", ?";
  }
  database.execute(fmt::format("CREATE TABLE {}({})", table.name, columns));
  sqlite::Statement insert = database.prepare(fmt::format("INSERT INTO {} VALUES({})", table.name, places));
  for_each_row(reader, table, range, [&insert](std::span<const Cell> row) {
    insert.reset();
    for (size_t index = 0; index < row.size(); ++index) {
      std::visit(CellBinder{insert.handle(), static_cast<int>(index + 1)}, row[index]);
    }
    insert.step();
  });
}

void describe_trace(const TraceInfo& trace, TimeRange range, sqlite::Database& database) {
  uint64_t events = 0;
  uint64_t buffers = 0;
  for (const Loss& loss : trace.losses_in(range)) {
    events += loss.events;
    buffers += loss.buffers;
  }
  database.execute(
      "CREATE TABLE trace(id TEXT, name TEXT, start TEXT, from_ts INTEGER, to_ts INTEGER, lost_events INTEGER, "
      "lost_buffers INTEGER, expired INTEGER, made_up INTEGER)");
  database.prepare("INSERT INTO trace VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?)")
      .run(trace.id, trace.name, trace.start.to_string(), range.from, range.to, events, buffers,
           trace.has_expired(range), trace.made_up);
}

std::optional<std::string_view> known(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional<std::string_view>(text);
}

// The same addresses have other names in another process.
void copy_stacks(TraceReader& reader, sqlite::Database& database) {
  database.execute(
      "CREATE TABLE stacks(stack_id INTEGER, process_id INTEGER, depth INTEGER, address TEXT, module TEXT, "
      "symbol TEXT, function TEXT, file TEXT, line INTEGER)");
  sqlite::Statement insert = database.prepare("INSERT INTO stacks VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?)");
  sqlite::Statement examples = database.prepare(
      "SELECT min(id), stack_id, process_id FROM events WHERE stack_id IS NOT NULL GROUP BY 2, 3 ORDER BY 1");
  while (examples.step()) {
    reader.progress().check();
    int depth = 0;
    const Stack stack = reader.event(examples.integer(0)).stack().value_or(Stack());
    for (const Frame& frame : stack.frames) {
      insert.run(examples.integer(1), examples.optional_integer(2), depth++, sortable_hex_address(frame.address),
                 known(frame.module), known(frame.symbol()), known(frame.function), known(frame.file),
                 frame.line != 0 ? std::optional(frame.line) : std::nullopt);
    }
  }
  database.execute("CREATE INDEX stacks_by_id ON stacks(stack_id, process_id)");
}

}  // namespace

void write_plain_database(TraceReader& reader, TimeRange range, const std::string& path) {
  sqlite::Database database(path, sqlite::Database::Access::kCreate);
  database.execute(fmt::format("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA user_version = {}; BEGIN",
                               kPlainDatabaseVersion));
  describe_trace(reader.info(), range, database);
  const std::vector<TableInfo> tables = table_catalog(reader);
  for (size_t index = 0; index < tables.size(); ++index) {
    reader.progress().report(index, tables.size() + 1);
    if (tables[index].name != "stack_frames") copy_table(reader, tables[index], range, database);
  }
  copy_stacks(reader, database);
  database.execute("COMMIT");
}

}  // namespace etwlens::storage
