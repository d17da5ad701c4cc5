#pragma once

#include <span>
#include <string_view>

#include "storage/sqlite/database.h"
#include "storage/trace/trace_reader.h"

namespace etwlens::storage {

// A small table, copied into the query's own database when a query names it. SQLite can then index and join it freely.
struct ListTable {
  std::string_view name;
  std::string_view description;
  std::string_view columns;
  void (*fill)(TraceReader& reader, sqlite::Database& database);
};

std::span<const ListTable> list_tables();

}  // namespace etwlens::storage
