#include "storage/tables/virtual_table.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include <sqlite3.h>

namespace etwlens::storage {
namespace {

using Pushdown = Column::Pushdown;

constexpr char kFirstColumnCode = 'A';
constexpr char kWholeList = 1;  // an operator of our own, for IN
// A longer list, or one with a longer text, is left to SQLite.
constexpr size_t kMaxListedTexts = 256;
constexpr int kMaxListedTextBytes = 4096;
constexpr double kStartCost = 50;  // of opening a cursor, in rows
constexpr double kEqualityShare = 0.02;
constexpr double kRangeShare = 0.25;

struct TableHandle : sqlite3_vtab {
  VirtualTable* table = nullptr;
};

struct CursorHandle : sqlite3_vtab_cursor {
  std::unique_ptr<TableCursor> cursor;  // null at the end
};

VirtualTable& table_of(sqlite3_vtab* handle) {
  return *static_cast<TableHandle*>(handle)->table;
}

std::unique_ptr<TableCursor>& cursor_of(sqlite3_vtab_cursor* handle) {
  return static_cast<CursorHandle*>(handle)->cursor;
}

template <typename Action>
int guarded(VirtualTable& table, const Action& action) {
  try {
    return action();
  } catch (...) {
    table.failure = std::current_exception();
    return SQLITE_ERROR;
  }
}

int connect(sqlite3* database, void* table_pointer, int /*count*/, const char* const* /*arguments*/,
            sqlite3_vtab** handle, char** /*error*/) {
  VirtualTable& table = *static_cast<VirtualTable*>(table_pointer);
  return guarded(table, [&] {
    std::string declaration = "CREATE TABLE t(";
    for (const Column& column : table.columns()) {
      declaration.append(column.name).append(" ").append(column.type);
      declaration += column.pushdown == Pushdown::kArgument ? " HIDDEN," : ",";
    }
    declaration.back() = ')';
    const int result = sqlite3_declare_vtab(database, declaration.c_str());
    if (result == SQLITE_OK) *handle = new TableHandle{{}, &table};
    return result;
  });
}

bool can_push(const Column& column, int op) {
  const bool is_inequality = op == SQLITE_INDEX_CONSTRAINT_GT || op == SQLITE_INDEX_CONSTRAINT_GE ||
                             op == SQLITE_INDEX_CONSTRAINT_LT || op == SQLITE_INDEX_CONSTRAINT_LE;
  return op == SQLITE_INDEX_CONSTRAINT_EQ ? column.pushdown != Pushdown::kNone
                                          : is_inequality && column.pushdown == Pushdown::kRange;
}

bool has_natural_order(const VirtualTable& table, const sqlite3_index_info& plan) {
  const std::vector<size_t> order = table.natural_order();
  const std::span wanted(plan.aOrderBy, static_cast<size_t>(plan.nOrderBy));
  if (wanted.empty() || wanted.size() > order.size()) return false;
  return std::equal(wanted.begin(), wanted.end(), order.begin(), [&wanted](const auto& term, size_t column) {
    return static_cast<size_t>(term.iColumn) == column && term.desc == wanted.front().desc;
  });
}

// The plan reaches filter() as text: a column code and an operator for each argument.
int choose_plan(const VirtualTable& table, sqlite3_index_info& plan) {
  std::string steps;
  double rows = table.row_count();
  bool awaits_argument = false;
  bool has_argument = false;
  for (int index = 0; index < plan.nConstraint; ++index) {
    const auto& constraint = plan.aConstraint[index];
    // That of a LIMIT is meaningless, and the rowid's is -1.
    if (static_cast<size_t>(constraint.iColumn) >= table.columns().size()) continue;
    const Column& column = table.columns()[static_cast<size_t>(constraint.iColumn)];
    if (!can_push(column, constraint.op)) continue;
    if (column.pushdown == Pushdown::kArgument) (constraint.usable != 0 ? has_argument : awaits_argument) = true;
    if (constraint.usable == 0) continue;
    // If SQLite passed the texts of an IN one by one, it would test each row again without their collation.
    const bool is_whole_list = column.type == "TEXT" && sqlite3_vtab_in(&plan, index, 1) != 0;
    steps += {static_cast<char>(kFirstColumnCode + constraint.iColumn),
              is_whole_list ? kWholeList : static_cast<char>(constraint.op)};
    plan.aConstraintUsage[index].argvIndex = static_cast<int>(steps.size() / 2);
    const bool is_equality = constraint.op == SQLITE_INDEX_CONSTRAINT_EQ;
    const bool is_selective = is_equality && (column.pushdown == Pushdown::kKey || column.pushdown == Pushdown::kRange);
    rows = is_selective ? std::min(rows, 1.0) : rows * (is_equality ? kEqualityShare : kRangeShare);
  }
  if (awaits_argument && !has_argument) return SQLITE_CONSTRAINT;  // try another join order
  if (has_natural_order(table, plan)) {
    plan.orderByConsumed = 1;
    plan.idxNum = plan.aOrderBy[0].desc;
  }
  plan.estimatedRows = static_cast<sqlite3_int64>(std::ceil(rows));
  plan.estimatedCost = kStartCost + rows;
  plan.idxStr = sqlite3_mprintf("%s", steps.c_str());
  plan.needToFreeIdxStr = 1;
  return plan.idxStr != nullptr ? SQLITE_OK : SQLITE_NOMEM;
}

// A closed range of integers around the value. Rounding outwards is enough, since SQLite tests again.
std::optional<std::pair<int64_t, int64_t>> integers_near(sqlite3_value* value) {
  constexpr auto kLargest = static_cast<double>(kMaxNanos);
  if (sqlite3_value_type(value) != SQLITE_INTEGER && sqlite3_value_type(value) != SQLITE_FLOAT) return std::nullopt;
  const double real = sqlite3_value_double(value);
  if (std::abs(real) >= kLargest) return std::nullopt;
  if (sqlite3_value_type(value) == SQLITE_INTEGER)
    return std::pair(sqlite3_value_int64(value), sqlite3_value_int64(value));
  return std::pair(static_cast<int64_t>(std::floor(real)), static_cast<int64_t>(std::ceil(real)));
}

std::string text_of_value(sqlite3_value* value) {
  const auto* const text = reinterpret_cast<const char*>(sqlite3_value_text(value));
  if (text == nullptr) throw std::bad_alloc();
  return {text, static_cast<size_t>(sqlite3_value_bytes(value))};
}

// Nothing unless they are all there.
std::optional<std::vector<std::string>> texts_in_list(sqlite3_value* list) {
  std::vector<std::string> texts;
  sqlite3_value* value = nullptr;
  int result = sqlite3_vtab_in_first(list, &value);
  for (; result == SQLITE_OK && texts.size() < kMaxListedTexts; result = sqlite3_vtab_in_next(list, &value)) {
    if (sqlite3_value_type(value) != SQLITE_TEXT || sqlite3_value_bytes(value) > kMaxListedTextBytes) break;
    texts.push_back(text_of_value(value));
  }
  return result == SQLITE_DONE ? std::optional(std::move(texts)) : std::nullopt;
}

Constraint constraint_from(size_t column, int op, sqlite3_value* value) {
  if (op == kWholeList) return {.column = column, .texts = texts_in_list(value)};
  Constraint constraint{.column = column};
  if (sqlite3_value_type(value) == SQLITE_NULL) constraint.integers = {0, 0};
  if (sqlite3_value_type(value) == SQLITE_TEXT) constraint.texts = std::vector{text_of_value(value)};
  if (const auto near = integers_near(value)) {
    if (op != SQLITE_INDEX_CONSTRAINT_LT && op != SQLITE_INDEX_CONSTRAINT_LE) constraint.integers.from = near->first;
    if (op != SQLITE_INDEX_CONSTRAINT_GT && op != SQLITE_INDEX_CONSTRAINT_GE) constraint.integers.to = near->second + 1;
  }
  return constraint;
}

int next(sqlite3_vtab_cursor* handle) {
  return guarded(table_of(handle->pVtab), [handle] {
    if (!cursor_of(handle)->next()) cursor_of(handle).reset();
    return SQLITE_OK;
  });
}

int filter(sqlite3_vtab_cursor* handle, int descending, const char* steps, int count, sqlite3_value** values) {
  VirtualTable& table = table_of(handle->pVtab);
  return guarded(table, [&] {
    std::vector<Constraint> constraints;
    constraints.reserve(static_cast<size_t>(count));
    for (int index = 0; index < count; ++index, steps += 2) {
      constraints.push_back(constraint_from(static_cast<size_t>(steps[0] - kFirstColumnCode), steps[1], values[index]));
    }
    cursor_of(handle) = table.open(constraints, descending != 0);
    return next(handle);
  });
}

struct SetResult {
  sqlite3_context* context;

  void operator()(std::monostate /*null*/) const { sqlite3_result_null(context); }
  void operator()(int64_t value) const { sqlite3_result_int64(context, value); }
  void operator()(double value) const { sqlite3_result_double(context, value); }
  void operator()(std::string_view text) const {
    sqlite3_result_text64(context, text.empty() ? "" : text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
  }
  void operator()(const ByteBuffer& bytes) const {
    bytes.empty() ? sqlite3_result_zeroblob(context, 0)
                  : sqlite3_result_blob64(context, bytes.data(), bytes.size(), SQLITE_TRANSIENT);
  }
};

// Without xCreate the table is eponymous: it exists under the module's name.
constexpr sqlite3_module kSqliteModule = {
    .xConnect = connect,
    .xBestIndex =
        [](sqlite3_vtab* handle, sqlite3_index_info* plan) {
          return guarded(table_of(handle), [&] { return choose_plan(table_of(handle), *plan); });
        },
    .xDisconnect =
        [](sqlite3_vtab* handle) {
          delete static_cast<TableHandle*>(handle);
          return SQLITE_OK;
        },
    .xOpen =
        [](sqlite3_vtab* /*table*/, sqlite3_vtab_cursor** handle) {
          *handle = new (std::nothrow) CursorHandle{};
          return *handle != nullptr ? SQLITE_OK : SQLITE_NOMEM;
        },
    .xClose =
        [](sqlite3_vtab_cursor* handle) {
          delete static_cast<CursorHandle*>(handle);
          return SQLITE_OK;
        },
    .xFilter = filter,
    .xNext = next,
    .xEof = [](sqlite3_vtab_cursor* handle) { return cursor_of(handle) ? 0 : 1; },
    .xColumn =
        [](sqlite3_vtab_cursor* handle, sqlite3_context* context, int column) {
          return guarded(table_of(handle->pVtab), [&] {
            std::visit(SetResult{context}, cursor_of(handle)->cell(static_cast<size_t>(column)));
            return SQLITE_OK;
          });
        },
    .xRowid =
        [](sqlite3_vtab_cursor* handle, sqlite3_int64* row_id) {
          *row_id = cursor_of(handle)->row_id();
          return SQLITE_OK;
        },
};

}  // namespace

void attach(sqlite::Database& database, VirtualTable& table) {
  const std::string name(table.name());
  if (sqlite3_create_module(database.handle(), name.c_str(), &kSqliteModule, &table) != SQLITE_OK)
    throw std::bad_alloc();
  // The first use declares the table, which an authorizer would refuse.
  database.prepare("SELECT 1 FROM " + name);
}

}  // namespace etwlens::storage
