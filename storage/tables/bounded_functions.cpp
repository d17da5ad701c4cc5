#include "storage/tables/bounded_functions.h"

#include <array>
#include <new>

#include <fmt/core.h>
#include <sqlite3.h>

namespace etwlens::storage {
namespace {

struct SearchFunction {
  const char* name;
  int arguments;
  const char* call;
};

constexpr auto kSearchFunctions = std::to_array<SearchFunction>({{"instr", 2, "SELECT instr(?, ?)"},
                                                                 {"replace", 3, "SELECT replace(?, ?, ?)"},
                                                                 {"trim", 2, "SELECT trim(?, ?)"},
                                                                 {"ltrim", 2, "SELECT ltrim(?, ?)"},
                                                                 {"rtrim", 2, "SELECT rtrim(?, ?)"},
                                                                 {"like", 2, "SELECT like(?, ?)"},
                                                                 {"like", 3, "SELECT like(?, ?, ?)"},
                                                                 {"glob", 2, "SELECT glob(?, ?)"},
                                                                 {"json_patch", 2, "SELECT json_patch(?, ?)"}});

// Asking for the size of a number would turn it into text.
int64_t searched_bytes(sqlite3_value* value) {
  const int type = sqlite3_value_type(value);
  return type == SQLITE_TEXT || type == SQLITE_BLOB ? sqlite3_value_bytes(value) : 0;
}

// It runs inside SQLite, so nothing may throw.
class BoundedFunction {
 public:
  BoundedFunction(const SearchFunction& function, sqlite3* original)
      : call_(function.call),
        original_(original),
        refusal_(fmt::format("the sizes of the two values of {}() multiply to more than {}", function.name,
                             kMaxSearchSteps)) {}

  void run(sqlite3_context* context, int count, sqlite3_value** values) {
    if (searched_bytes(values[0]) * searched_bytes(values[1]) > kMaxSearchSteps) {
      sqlite3_result_error(context, refusal_.c_str(), -1);
      return;
    }
    int result = prepare();
    for (int index = 0; index < count && result == SQLITE_OK; ++index) {
      result = sqlite3_bind_value(statement_.handle(), index + 1, values[index]);
    }
    if (result == SQLITE_OK) result = sqlite3_step(statement_.handle());
    if (result == SQLITE_ROW) {
      sqlite3_result_value(context, sqlite3_column_value(statement_.handle(), 0));
    } else {
      sqlite3_result_error(context, sqlite3_errmsg(original_), -1);
      sqlite3_result_error_code(context, result);
    }
    sqlite3_reset(statement_.handle());
  }

 private:
  // Most queries call none of the functions.
  int prepare() {
    if (statement_.handle() != nullptr) return SQLITE_OK;
    sqlite3_stmt* handle = nullptr;
    const int result = sqlite3_prepare_v2(original_, call_, -1, &handle, nullptr);
    statement_ = sqlite::Statement(handle);
    return result;
  }

  const char* call_;
  sqlite3* original_;
  std::string refusal_;
  sqlite::Statement statement_{nullptr};
};

}  // namespace

void bound_search_functions(sqlite::Database& database, sqlite::Database& original) {
  const auto run = [](sqlite3_context* context, int count, sqlite3_value** values) {
    static_cast<BoundedFunction*>(sqlite3_user_data(context))->run(context, count, values);
  };
  const auto destroy = [](void* function) { delete static_cast<BoundedFunction*>(function); };
  for (const SearchFunction& function : kSearchFunctions) {
    const int result = sqlite3_create_function_v2(
        database.handle(), function.name, function.arguments, SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS,
        new BoundedFunction(function, original.handle()), run, nullptr, nullptr, destroy);
    if (result != SQLITE_OK) throw std::bad_alloc();
  }
}

}  // namespace etwlens::storage
