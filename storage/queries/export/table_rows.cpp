#include "storage/queries/export/table_rows.h"

#include <algorithm>

#include <fmt/core.h>

#include "storage/queries/sql.h"

namespace etwlens::storage {

void for_each_row(TraceReader& reader, const TableInfo& table, TimeRange range,
                  const std::function<void(std::span<const Cell> row)>& visit) {
  constexpr Nanos kDay = 86'400 * kNanosPerSecond;
  std::string sql = fmt::format("SELECT * FROM {}", table.name);
  if (std::ranges::count(table.columns, "ts", &TableInfo::ColumnInfo::name) > 0) {
    sql += fmt::format(" WHERE ts >= {} AND ts < {}", range.from, range.to);
  }
  SqlRows rows(reader, sql, {.time = kDay});
  for (std::vector<Cell> row; rows.next(row);) visit(row);
}

}  // namespace etwlens::storage
