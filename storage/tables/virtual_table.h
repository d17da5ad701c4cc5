#pragma once

#include <exception>
#include <memory>
#include <span>
#include <vector>

#include "decoder/base/time.h"
#include "storage/tables/cell.h"

namespace etwlens::storage {

struct Column {
  enum class Pushdown : uint8_t {
    kNone,
    kEquality,
    kKey,       // equality, which leaves at most one row
    kRange,     // equality and inequalities
    kArgument,  // hidden and required, as the argument of a table-valued function
  };

  std::string_view name;
  std::string_view type;
  Pushdown pushdown = Pushdown::kNone;
};

// A condition of the query on one column. SQLite tests each row again, so a cursor may give too many, never too few.
struct Constraint {
  size_t column = 0;
  TimeRange integers;                             // the values that an INTEGER column can have
  std::optional<std::vector<std::string>> texts;  // those that a TEXT column can have, in some collation

  bool is_one_integer() const { return integers.from < integers.to && integers.from == integers.to - 1; }
};

class TableCursor {
 public:
  virtual ~TableCursor() = default;

  // Before the first row, it moves to that. False at the end.
  virtual bool next() = 0;
  virtual Cell cell(size_t column) = 0;
  // A row has the same id whatever the constraints. SQLite relies on that to merge the sides of an OR, and in a RIGHT
  // JOIN. Only rows that are alike in every column may share one.
  virtual int64_t row_id() const = 0;
};

// A read-only table whose rows are made as they are asked for.
class VirtualTable {
 public:
  virtual ~VirtualTable() = default;

  virtual std::string_view name() const = 0;
  virtual std::string_view description() const = 0;
  virtual std::span<const Column> columns() const = 0;
  virtual double row_count() const = 0;
  // The columns by which the rows come sorted, rising or falling.
  virtual std::vector<size_t> natural_order() const { return {}; }
  virtual std::unique_ptr<TableCursor> open(std::span<const Constraint> constraints, bool descending) = 0;

  // Nothing may unwind through SQLite, so what a cursor throws waits here for whoever stepped the query.
  std::exception_ptr failure;
};

// The table must outlive the database's statements.
void attach(sqlite::Database& database, VirtualTable& table);

}  // namespace etwlens::storage
