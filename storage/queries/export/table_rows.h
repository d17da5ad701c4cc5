#pragma once

#include <functional>
#include <span>

#include "storage/tables/table_catalog.h"

namespace etwlens::storage {

// Every row of an SQL table, without a query's deadline. If it has a ts, only the rows in `range`.
void for_each_row(TraceReader& reader, const TableInfo& table, TimeRange range,
                  const std::function<void(std::span<const Cell> row)>& visit);

}  // namespace etwlens::storage
