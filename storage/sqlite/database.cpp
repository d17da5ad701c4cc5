#include "storage/sqlite/database.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include "decoder/base/error.h"
#include "decoder/base/text.h"
#include "storage/os/failure.h"
#include "storage/sqlite/failures.h"
#include "storage/sqlite/memory_budget.h"
#include "storage/sqlite/page_checksums.h"
#include "storage/sqlite/spill_budget.h"

namespace etwlens::sqlite {
namespace {

// SQLite reports a quota, a limit on file size, or no room for a new file as a plain I/O failure.
bool ran_out_of_room(sqlite3* handle) {
  int on_file = 0;
  sqlite3_file_control(handle, nullptr, SQLITE_FCNTL_LAST_ERRNO, &on_file);
  return os::means_disk_full(on_file) || os::means_disk_full(sqlite3_system_errno(handle));
}

[[noreturn]] void fail(sqlite3* handle) {
  const int code = sqlite3_errcode(handle) & 0xFF;
  const std::string cause = sqlite3_errmsg(handle);
  if (code == SQLITE_FULL || ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && ran_out_of_room(handle))) {
    throw Error(ErrorCode::kDiskFull, "The disk that holds the data folder is full.",
                "Free some space or delete a trace, then try again. What was stored before is intact.");
  }
  if (code == SQLITE_NOMEM) throw std::bad_alloc();
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) {
    const char* const path = sqlite3_db_filename(handle, "main");
    throw_damaged(fmt::format("The stored file {} is damaged: {}.", base_name(path != nullptr ? path : ""), cause));
  }
  if (code == SQLITE_BUSY) {
    throw Error(ErrorCode::kBusy, "A stored file stayed locked for too long.",
                "Try again, and keep other programs, such as a backup, from locking files in the data folder.");
  }
  throw Error(ErrorCode::kInternal, "SQLite failed: " + cause + ".",
              "Check that the data folder can be read and written. If it can, report this with the log.");
}

void check(int result, sqlite3_stmt* statement) {
  if (result != SQLITE_OK) fail(sqlite3_db_handle(statement));
}

int open_flags(Database::Access access) {
  if (access == Database::Access::kReadOnly) return SQLITE_OPEN_READONLY | SQLITE_OPEN_URI;
  return SQLITE_OPEN_READWRITE | (access == Database::Access::kReadWrite ? 0 : SQLITE_OPEN_CREATE);
}

}  // namespace

void Statement::Finalize::operator()(sqlite3_stmt* handle) const {
  sqlite3_finalize(handle);
}

bool Statement::step() {
  const int result = sqlite3_step(handle_.get());
  if (result != SQLITE_ROW && result != SQLITE_DONE) fail(sqlite3_db_handle(handle_.get()));
  return result == SQLITE_ROW;
}

void Statement::reset() {
  sqlite3_reset(handle_.get());
}

bool Statement::is_null(int column) const {
  return sqlite3_column_type(handle_.get(), column) == SQLITE_NULL;
}

std::string Statement::text(int column) const {
  return narrow_to_utf8(blob(column));
}

Bytes Statement::blob(int column) const {
  const auto* data = static_cast<const uint8_t*>(sqlite3_column_blob(handle_.get(), column));
  // Null also stands for an empty value.
  if (data == nullptr && sqlite3_errcode(sqlite3_db_handle(handle_.get())) == SQLITE_NOMEM) throw std::bad_alloc();
  return data != nullptr ? Bytes(data, static_cast<size_t>(sqlite3_column_bytes(handle_.get(), column))) : Bytes();
}

int64_t Statement::raw_integer(int column) const {
  return sqlite3_column_int64(handle_.get(), column);
}

// A null pointer would bind NULL, so empty values get one of their own.
void Statement::bind(int index, std::string_view text) {
  check(sqlite3_bind_text64(handle_.get(), index, text.empty() ? "" : text.data(), text.size(), SQLITE_STATIC,
                            SQLITE_UTF8),
        handle_.get());
}

void Statement::bind(int index, Bytes bytes) {
  check(bytes.empty() ? sqlite3_bind_zeroblob(handle_.get(), index, 0)
                      : sqlite3_bind_blob64(handle_.get(), index, bytes.data(), bytes.size(), SQLITE_STATIC),
        handle_.get());
}

void Statement::bind_integer(int index, int64_t value) {
  check(sqlite3_bind_int64(handle_.get(), index, value), handle_.get());
}

void Statement::bind(int index, double value) {
  check(sqlite3_bind_double(handle_.get(), index, value), handle_.get());
}

void Statement::bind(int index, std::monostate /*null*/) {
  check(sqlite3_bind_null(handle_.get(), index), handle_.get());
}

void Database::Close::operator()(sqlite3* handle) const {
  sqlite3_close_v2(handle);
}

Database::Database(const std::string& path, Access access) {
  MemoryBudget::install();
  sqlite3* opened = nullptr;
  const char* const vfs = access == Access::kCreatePlain ? spill_vfs() : checksum_vfs();
  const int result = sqlite3_open_v2(path.c_str(), &opened, open_flags(access) | SQLITE_OPEN_NOMUTEX, vfs);
  handle_.reset(opened);
  if (result != SQLITE_OK) fail(opened);
  set_patience();
  int reserved = kPageChecksumBytes;
  if (access == Access::kCreate) sqlite3_file_control(opened, "main", SQLITE_FCNTL_RESERVE_BYTES, &reserved);
  // A log's index keeps its space when the file is closed, so that the file can still be read when the disk is full.
  int keeps_log = 1;
  sqlite3_file_control(opened, "main", SQLITE_FCNTL_PERSIST_WAL, &keeps_log);
  // A trace file may have been copied in from anywhere, so its schema gets to run nothing.
  for (const int feature : {SQLITE_DBCONFIG_TRUSTED_SCHEMA, SQLITE_DBCONFIG_ENABLE_TRIGGER, SQLITE_DBCONFIG_ENABLE_VIEW,
                            SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER}) {
    sqlite3_db_config(opened, feature, 0, nullptr);
  }
  // Neither reads the file. Debian turns secure_delete on, which makes every delete rewrite its pages.
  execute("PRAGMA secure_delete = OFF; PRAGMA cell_size_check = ON");
}

void Database::set_patience(std::chrono::milliseconds patience) {
  sqlite3_busy_timeout(handle_.get(), static_cast<int>(patience.count()));
}

void Database::execute(const std::string& sql) {
  if (sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) fail(handle_.get());
}

Statement Database::prepare(std::string_view sql) {
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(handle_.get(), sql.data(), static_cast<int>(sql.size()), &statement, nullptr) != SQLITE_OK) {
    fail(handle_.get());
  }
  return Statement(statement);
}

int64_t Database::integer(std::string_view sql) {
  Statement statement = prepare(sql);
  return statement.step() ? statement.integer(0) : 0;
}

int64_t Database::last_row_id() const {
  return sqlite3_last_insert_rowid(handle_.get());
}

Transaction::Transaction(Database& database) : database_(database) {
  database_.execute("BEGIN");
}

Transaction::~Transaction() {
  if (sqlite3_get_autocommit(database_.handle()) == 0) {
    sqlite3_exec(database_.handle(), "ROLLBACK", nullptr, nullptr, nullptr);
  }
}

void Transaction::commit() {
  database_.execute("COMMIT");
}

}  // namespace etwlens::sqlite
