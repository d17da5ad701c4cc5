#include "storage/tables/sandbox.h"

#include <algorithm>

#include <fmt/core.h>
#include <sqlite3.h>

#include "decoder/base/text.h"
#include "storage/tables/bounded_functions.h"
#include "storage/tables/list_tables.h"
#include "storage/tables/table_catalog.h"

namespace etwlens::storage {
namespace {

constexpr int kStepsBetweenChecks = 100;  // one step on a large value takes milliseconds
constexpr int kMaxLikePatternBytes = 1000;

Error not_a_single_select(const std::string& detail) {
  return {ErrorCode::kUnreadable, detail,
          "Send one SELECT statement, such as: SELECT name, count(*) FROM events GROUP BY 1"};
}

// SQLite takes these for letters, so its own message names something that looks right.
std::string_view advice_on_typography(std::string_view sql) {
  const auto has = [sql](std::string_view mark) { return sql.find(mark) != std::string_view::npos; };
  if (has("\xC2\xA0")) return "It has a no-break space, as text from a web page may. Type a plain one. ";
  const bool has_curly_quotes = has("\xE2\x80\x98") || has("\xE2\x80\x99") || has("\xE2\x80\x9C");
  return has_curly_quotes ? "It has curly quotes, as text from a word processor may. Type straight ones. " : "";
}

}  // namespace

Sandbox::Sandbox(TraceReader& reader, const SqlLimits& limits)
    : reader_(reader),
      limits_(limits),
      deadline_(reader.progress(), limits.time),
      memory_(limits.memory_bytes),
      spill_(limits.spill_bytes),
      tables_(virtual_tables(reader)),
      original_functions_(sqlite::Database::in_memory()),
      database_(sqlite::Database::in_memory()) {
  for (const ListTable& table : list_tables())
    database_.execute(fmt::format("CREATE TABLE {}({})", table.name, table.columns));
  for (const auto& table : tables_) attach(database_, *table);
  database_.prepare("SELECT 1 FROM json_each('0'), json_tree('0')");  // declared now, for the same reason as ours
  bound_search_functions(database_, original_functions_);

  sqlite3* const handle = database_.handle();
  for (sqlite3* const limited : {handle, original_functions_.handle()}) {
    sqlite3_limit(limited, SQLITE_LIMIT_LENGTH, limits.value_bytes);
    sqlite3_limit(limited, SQLITE_LIMIT_LIKE_PATTERN_LENGTH, kMaxLikePatternBytes);
  }
  sqlite3_limit(handle, SQLITE_LIMIT_ATTACHED, 0);
  // Otherwise a misspelt "column" is silently taken for a string.
  sqlite3_db_config(handle, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
  sqlite3_db_config(handle, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
  sqlite3_set_authorizer(handle, authorize, this);
  const auto should_stop = [](void* progress) { return static_cast<Progress*>(progress)->should_stop() ? 1 : 0; };
  sqlite3_progress_handler(handle, kStepsBetweenChecks, should_stop, &reader.progress());
}

int Sandbox::authorize(void* self, int action, const char* /*first*/, const char* second, const char* /*database*/,
                       const char* /*view*/) {
  Sandbox& sandbox = *static_cast<Sandbox*>(self);
  if (!sandbox.restricted_ || action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_RECURSIVE)
    return SQLITE_OK;
  if (action == SQLITE_FUNCTION && !equals_ignoring_case(second, "fts3_tokenizer") &&
      !equals_ignoring_case(second, "load_extension")) {
    return SQLITE_OK;
  }
  sandbox.refused_ = true;
  return SQLITE_DENY;
}

sqlite::Statement Sandbox::prepare(const std::string& sql) {
  if (sql.find('\0') != std::string::npos) throw not_a_single_select("The SQL holds a zero byte.");
  lower_case_sql_ = to_lower_ascii(sql);
  restricted_ = true;
  const char* rest = nullptr;
  sqlite::Statement statement = compile(sql.c_str(), &rest);
  if (statement.handle() == nullptr) throw not_a_single_select("The SQL holds no statement.");
  if (sqlite3_stmt_readonly(statement.handle()) == 0) throw not_a_single_select("A query may only read.");
  if (compile(rest, &rest).handle() != nullptr) throw not_a_single_select("The SQL holds more than one statement.");
  if (sqlite3_bind_parameter_count(statement.handle()) != 0) {
    throw Error(ErrorCode::kUnreadable, "The SQL has a placeholder (?, :name, @name or $name), which would be NULL.",
                "Write the value into the statement. A JSON path needs quotes: fields ->> '$.Name'");
  }
  fill_named_tables();
  return statement;
}

sqlite::Statement Sandbox::compile(const char* sql, const char** rest) {
  sqlite3_stmt* handle = nullptr;
  const int result = sqlite3_prepare_v2(database_.handle(), sql, -1, &handle, rest);
  if (result != SQLITE_OK) fail(result);
  return sqlite::Statement(handle);
}

// The authorizer cannot tell: it does not hear of a table whose only columns in use are those of USING.
bool Sandbox::mentions_table(std::string_view name) const {
  return lower_case_sql_.find(name) != std::string::npos;
}

void Sandbox::fill_named_tables() {
  restricted_ = false;
  try {
    sqlite::Transaction transaction(database_);
    for (const ListTable& table : list_tables()) {
      if (mentions_table(table.name)) table.fill(reader_, database_);
    }
    transaction.commit();
  } catch (const Error&) {
    reader_.progress().check();  // the true cause of an interrupted insert
    throw;
  } catch (const std::bad_alloc&) {
    throw out_of_memory();
  }
  restricted_ = true;
}

bool Sandbox::step(sqlite::Statement& statement) {
  const int result = sqlite3_step(statement.handle());
  if (result != SQLITE_ROW && result != SQLITE_DONE) fail(result);
  return result == SQLITE_ROW;
}

// With the columns of those that the statement seems to be about.
std::string Sandbox::describe_tables() const {
  std::string text = "The tables are";
  for (const TableInfo& table : table_catalog(reader_)) {
    text += fmt::format(" {}", table.name);
    if (mentions_table(table.name)) {
      for (const auto& [name, type] : table.columns)
        text.append(&name == &table.columns.front().name ? "(" : ", ").append(name);
      text += ')';
    }
    text += ',';
  }
  text.back() = '.';
  return text;
}

Error Sandbox::out_of_memory() const {
  return {ErrorCode::kUnreadable,
          fmt::format("The query needs more than {} MiB of memory.", limits_.memory_bytes >> 20),
          "Narrow it with a condition on ts, pid or name."};
}

void Sandbox::fail(int result) {
  reader_.progress().check();
  for (const auto& table : tables_) {
    if (table->failure) std::rethrow_exception(table->failure);
  }
  if (refused_) throw not_a_single_select("A query may only read the trace's tables.");
  if (spill_.was_passed()) {
    throw Error(ErrorCode::kUnreadable,
                fmt::format("The query needs more than {} MiB of temporary files.", limits_.spill_bytes >> 20),
                "Sort or group fewer rows or columns, as with a condition on ts, pid or name.");
  }
  const std::string cause = narrow_to_utf8(as_bytes(sqlite3_errmsg(database_.handle())));
  switch (result & 0xFF) {
    case SQLITE_NOMEM: throw out_of_memory();
    case SQLITE_TOOBIG:
      throw Error(ErrorCode::kUnreadable,
                  fmt::format("The query makes a value of more than {} MiB.", limits_.value_bytes >> 20),
                  "Narrow it, or return rows instead of one joined value.");
    case SQLITE_FULL:
      throw Error(ErrorCode::kDiskFull, "The disk for temporary files filled while the query was sorting.",
                  "Free some space, or narrow the query with a condition on ts, pid or name.");
    default:
      throw Error(ErrorCode::kUnreadable, fmt::format("The SQL cannot be run: {}.", cause),
                  fmt::format("Correct the statement; it is SQLite's dialect, with text in 'single quotes'. {}{}",
                              advice_on_typography(lower_case_sql_), describe_tables()));
  }
}

}  // namespace etwlens::storage
