#include "storage/queries/export/plain_database.h"

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "storage/queries/export/table_rows.h"

namespace etwlens::storage {
namespace {

constexpr int kPlainDatabaseId = 0x45544C58;  // "ETLX"
constexpr int kPlainDatabaseVersion = 1;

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
      std::visit([&](const auto& value) { insert.bind(static_cast<int>(index + 1), value); }, row[index]);
    }
    insert.step();
  });
}

void describe_trace(const TraceInfo& trace, TimeRange range, sqlite::Database& database) {
  const LossTotal lost = trace.loss_in(range);
  database.execute(
      "CREATE TABLE trace(id TEXT, name TEXT, start TEXT, from_ts INTEGER, to_ts INTEGER, lost_events INTEGER, "
      "lost_buffers INTEGER, outages INTEGER, expired INTEGER, made_up INTEGER)");
  database.prepare("INSERT INTO trace VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")
      .run(trace.id, trace.name, trace.start.to_string(), range.from, range.to, lost.events(), lost.buffers,
           lost.outages, trace.has_expired(range), trace.made_up);
}

// The same addresses have other names in another process.
void copy_stacks(TraceReader& reader, sqlite::Database& database) {
  database.execute(
      "CREATE TABLE stacks(stack_id INTEGER, process_id INTEGER, depth INTEGER, address TEXT, module TEXT, "
      "symbol TEXT, function TEXT, file TEXT, line INTEGER, inlined TEXT)");
  sqlite::Statement insert = database.prepare("INSERT INTO stacks VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
  sqlite::Statement examples = database.prepare(
      "SELECT min(id), stack_id, process_id FROM events WHERE stack_id IS NOT NULL GROUP BY 2, 3 ORDER BY 1");
  while (examples.step()) {
    reader.progress().check();
    int depth = 0;
    const Stack stack = reader.event(examples.integer(0)).stack().value_or(Stack());
    for (const Frame& frame : stack.frames) {
      insert.run(examples.integer(1), examples.optional_integer(2), depth++, sortable_hex_address(frame.address),
                 text_or_null(frame.module), text_or_null(frame.symbol()), text_or_null(frame.function),
                 text_or_null(frame.file), frame.line != 0 ? std::optional(frame.line) : std::nullopt,
                 frame.inlined.empty() ? std::nullopt : text_or_null(frame.inlined.front().function));
    }
  }
  database.execute("CREATE INDEX stacks_by_id ON stacks(stack_id, process_id)");
}

}  // namespace

void write_plain_database(TraceReader& reader, TimeRange range, const std::string& path) {
  sqlite::Database database(path, sqlite::Database::Access::kCreatePlain);
  database.execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
  database.execute(
      fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", kPlainDatabaseId, kPlainDatabaseVersion));
  describe_trace(reader.info(), range, database);
  const std::vector<TableInfo> tables = table_catalog(reader);
  for (size_t index = 0; index < tables.size(); ++index) {
    reader.progress().report(index, tables.size() + 1);
    if (!tables[index].is_function) copy_table(reader, tables[index], range, database);
  }
  copy_stacks(reader, database);
  database.execute("COMMIT");
}

}  // namespace etwlens::storage
