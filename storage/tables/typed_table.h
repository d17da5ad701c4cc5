#pragma once

#include <memory>
#include <span>
#include <vector>

#include "storage/tables/virtual_table.h"
#include "storage/trace/trace_reader.h"

namespace etwlens::storage {

class RowSource {
 public:
  virtual ~RowSource() = default;
  // Fills `row` with a cell for each column. False at the end. A cell that is a view must last until the next call.
  virtual bool next(std::vector<Cell>& row) = 0;
};

// A table of one subject, such as interrupts, whose rows are made from events while a query reads them.
struct TypedTable {
  std::string_view name;
  std::string_view description;     // one sentence on what a row is
  std::span<const Column> columns;  // the first is {"ts", "INTEGER", Column::Pushdown::kRange}; no other has a pushdown
  // At least the rows whose ts lies in `range`, in any order.
  std::unique_ptr<RowSource> (*open)(TraceReader& reader, TimeRange range) = nullptr;
};

// For TypedTable::open.
template <typename Rows>
std::unique_ptr<RowSource> open_rows(TraceReader& reader, TimeRange range) {
  return std::make_unique<Rows>(reader, range);
}

std::vector<const TypedTable*> typed_tables();

std::unique_ptr<VirtualTable> make_typed_table(const TypedTable& table, TraceReader& reader);

}  // namespace etwlens::storage
