#include "storage/tables/table_catalog.h"

#include "decoder/base/text.h"
#include "storage/tables/event_tables.h"
#include "storage/tables/list_tables.h"
#include "storage/tables/typed_table.h"

namespace etwlens::storage {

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
    TableInfo& info = catalog.emplace_back(TableInfo{table.name, table.description});
    for (const std::string_view declaration : split(table.columns, ',')) {
      const std::vector<std::string_view> words = split(trim(declaration), ' ');
      info.columns.push_back({words.at(0), words.at(1)});
    }
  }
  for (const auto& table : virtual_tables(reader)) {
    TableInfo& info = catalog.emplace_back(TableInfo{table->name(), table->description()});
    for (const Column& column : table->columns()) {
      if (column.pushdown != Column::Pushdown::kArgument) info.columns.push_back({column.name, column.type});
    }
  }
  return catalog;
}

}  // namespace etwlens::storage
