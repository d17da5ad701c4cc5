#pragma once

#include <chrono>
#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>

#include "decoder/base/bytes.h"

struct sqlite3;
struct sqlite3_stmt;

namespace etwlens::sqlite {

template <typename T>
concept Integer = std::integral<T> || std::is_enum_v<T>;

class Statement {
 public:
  explicit Statement(sqlite3_stmt* handle) : handle_(handle) {}

  // Starts the statement afresh. Text and bytes are borrowed until its last step.
  template <typename... Values>
  Statement& with(const Values&... values) {
    reset();
    [[maybe_unused]] int index = 0;
    (bind(++index, values), ...);
    return *this;
  }
  // Whether there is another row.
  bool step();
  template <typename... Values>
  void run(const Values&... values) {
    with(values...).step();
  }
  // Ends the read, if rows were left.
  void reset();

  // One value at a time, from index 1, after reset().
  template <Integer T>
  void bind(int index, T value) {
    bind_integer(index, static_cast<int64_t>(value));
  }
  template <typename T>
  void bind(int index, const std::optional<T>& value) {
    value ? bind(index, *value) : bind(index, std::monostate());
  }
  void bind(int index, double value);
  void bind(int index, std::string_view text);
  void bind(int index, Bytes bytes);
  void bind(int index, std::monostate null);

  template <Integer T = int64_t>
  T integer(int column) const {
    return static_cast<T>(raw_integer(column));
  }
  template <Integer T = int64_t>
  std::optional<T> optional_integer(int column) const {
    return is_null(column) ? std::nullopt : std::optional(integer<T>(column));
  }
  bool is_null(int column) const;
  std::string text(int column) const;
  // Valid until the next step.
  Bytes blob(int column) const;

  sqlite3_stmt* handle() const { return handle_.get(); }

 private:
  struct Finalize {
    void operator()(sqlite3_stmt* handle) const;
  };

  void bind_integer(int index, int64_t value);
  int64_t raw_integer(int column) const;

  std::unique_ptr<sqlite3_stmt, Finalize> handle_;
};

// One connection, for one thread at a time. Failures throw Error.
class Database {
 public:
  enum class Access {
    kReadOnly,
    kReadWrite,
    kCreate,
    kCreatePlain,  // for other programs; every other file has a checksum on each page
  };

  Database(const std::string& path, Access access);
  static Database in_memory() { return {":memory:", Access::kCreatePlain}; }

  // Any number of statements, without parameters.
  void execute(const std::string& sql);
  Statement prepare(std::string_view sql);
  // The first value of the first row, or 0.
  int64_t integer(std::string_view sql);
  int64_t last_row_id() const;

  // How long a statement waits for another connection's lock.
  void set_patience(std::chrono::milliseconds patience = std::chrono::seconds(10));

  sqlite3* handle() const { return handle_.get(); }

 private:
  struct Close {
    void operator()(sqlite3* handle) const;
  };

  std::unique_ptr<sqlite3, Close> handle_;
};

// Rolls back unless committed.
class Transaction {
 public:
  explicit Transaction(Database& database);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void commit();

 private:
  Database& database_;
};

}  // namespace etwlens::sqlite
