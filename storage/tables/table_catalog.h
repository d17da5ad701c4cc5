#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "storage/tables/virtual_table.h"
#include "storage/trace/trace_reader.h"

namespace etwlens::storage {

// Every table that is not a ListTable.
std::vector<std::unique_ptr<VirtualTable>> virtual_tables(TraceReader& reader);

struct TableInfo {
  struct ColumnInfo {
    std::string_view name;
    std::string_view type;
  };

  std::string_view name;
  std::string_view description;
  std::vector<ColumnInfo> columns;
  bool is_function = false;  // it has rows only for an argument
};

// Every table that users' SQL can read.
std::vector<TableInfo> table_catalog(TraceReader& reader);

}  // namespace etwlens::storage
