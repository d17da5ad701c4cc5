#include "storage/tables/table_catalog.h"

#include "decoder/base/text.h"
#include "storage/tables/event_tables.h"
#include "storage/tables/list_tables.h"
#include "storage/tables/typed_table.h"

namespace etwlens::storage {
namespace {

// From "id INTEGER PRIMARY KEY, name TEXT".
std::vector<TableInfo::ColumnInfo> declared_columns(std::string_view text) {
  std::vector<TableInfo::ColumnInfo> columns;
  while (!text.empty()) {
    const std::string_view name = text.substr(0, text.find(' '));
    text.remove_prefix(name.size() + 1);
    columns.push_back({name, text.substr(0, text.find_first_of(" ,"))});
    const size_t comma = text.find(',');
    text = comma == std::string_view::npos ? "" : trim(text.substr(comma + 1));
  }
  return columns;
}

}  // namespace

std::vector<std::unique_ptr<VirtualTable>> virtual_tables(TraceReader& reader) {
  std::vector<std::unique_ptr<VirtualTable>> tables;
  tables.push_back(make_events_table(reader));
  tables.push_back(make_stack_frames_table(reader));
  for (const TypedTable* table : typed_tables()) tables.push_back(make_typed_table(*table, reader));
  return tables;
}

std::vector<TableInfo> table_catalog(TraceReader& reader) {
  std::vector<TableInfo> catalog;
  for (const ListTable& table : list_tables()) {
    catalog.push_back({table.name, table.description, declared_columns(table.columns)});
  }
  for (const auto& table : virtual_tables(reader)) {
    TableInfo& info = catalog.emplace_back(TableInfo{table->name(), table->description()});
    for (const Column& column : table->columns()) {
      if (column.pushdown == Column::Pushdown::kArgument) {
        info.is_function = true;
      } else {
        info.columns.push_back({column.name, column.type});
      }
    }
  }
  return catalog;
}

}  // namespace etwlens::storage
