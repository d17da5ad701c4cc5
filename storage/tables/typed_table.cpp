#include "storage/tables/typed_table.h"

namespace etwlens::storage {
namespace {

class TypedCursor final : public TableCursor {
 public:
  explicit TypedCursor(std::unique_ptr<RowSource> rows) : rows_(std::move(rows)) {}

  bool next() override {
    ++row_id_;
    return rows_->next(row_);
  }
  Cell cell(size_t column) override { return row_.at(column); }
  int64_t row_id() const override { return row_id_; }

 private:
  std::unique_ptr<RowSource> rows_;
  std::vector<Cell> row_;
  int64_t row_id_ = 0;
};

class TypedVirtualTable final : public VirtualTable {
 public:
  TypedVirtualTable(const TypedTable& table, TraceReader& reader) : table_(table), reader_(reader) {}

  std::string_view name() const override { return table_.name; }
  std::string_view description() const override { return table_.description; }
  std::span<const Column> columns() const override { return table_.columns; }
  double row_count() const override { return static_cast<double>(reader_.info().events); }
  std::unique_ptr<TableCursor> open(std::span<const Constraint> constraints, bool /*descending*/) override {
    TimeRange range;
    for (const Constraint& constraint : constraints) range = range.within(constraint.integers);
    return std::make_unique<TypedCursor>(table_.open(reader_, range));
  }

 private:
  const TypedTable& table_;
  TraceReader& reader_;
};

}  // namespace

std::unique_ptr<VirtualTable> make_typed_table(const TypedTable& table, TraceReader& reader) {
  return std::make_unique<TypedVirtualTable>(table, reader);
}

}  // namespace etwlens::storage
