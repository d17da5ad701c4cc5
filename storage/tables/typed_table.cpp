#include "storage/tables/typed_table.h"

#include <bit>

#include "decoder/base/hash.h"

namespace etwlens::storage {
namespace {

struct CellHash {
  uint64_t operator()(std::monostate /*null*/) const { return UINT64_MAX / 3; }
  uint64_t operator()(int64_t value) const { return static_cast<uint64_t>(value); }
  uint64_t operator()(double value) const { return std::bit_cast<uint64_t>(value); }
  uint64_t operator()(std::string_view text) const { return stable_hash(text); }
  uint64_t operator()(const ByteBuffer& bytes) const { return (*this)(as_text(bytes)); }
};

class TypedCursor final : public TableCursor {
 public:
  explicit TypedCursor(std::unique_ptr<RowSource> rows) : rows_(std::move(rows)) {}

  bool next() override { return rows_->next(row_); }
  Cell cell(size_t column) override { return row_.at(column); }

  // The rows are stored nowhere, so only their content tells them apart.
  int64_t row_id() const override {
    uint64_t hash = 0;
    for (const Cell& cell : row_) hash = fingerprint(hash, std::visit(CellHash(), cell));
    return static_cast<int64_t>(hash);
  }

 private:
  std::unique_ptr<RowSource> rows_;
  std::vector<Cell> row_;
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
