#pragma once

#include <string>

#include "storage/sqlite/memory_budget.h"
#include "storage/sqlite/spill_budget.h"
#include "storage/tables/virtual_table.h"
#include "storage/trace/trace_reader.h"

namespace etwlens::storage {

struct SqlLimits {
  Nanos time = 10 * kNanosPerSecond;
  size_t rows = 100'000;
  size_t result_bytes = size_t{64} << 20;
  int value_bytes = 16 << 20;
  int64_t memory_bytes = int64_t{256} << 20;
  int64_t spill_bytes = int64_t{8} << 30;  // of temporary files
};

// Where a user's SQL runs: a database without a file that has only the public tables, and allows only reading.
class Sandbox {
 public:
  Sandbox(TraceReader& reader, const SqlLimits& limits);

  // Exactly one statement. Every failure of the user's making throws a 4xx kind of Error.
  sqlite::Statement prepare(const std::string& sql);
  bool step(sqlite::Statement& statement);
  // For a std::bad_alloc while the sandbox lives, which is its budget's doing.
  Error out_of_memory() const;

 private:
  static int authorize(void* self, int action, const char* first, const char* second, const char* database,
                       const char* view);
  sqlite::Statement compile(const char* sql, const char** rest);
  bool mentions_table(std::string_view name) const;
  void fill_named_tables();
  std::string describe_tables() const;
  [[noreturn]] void fail(int result);

  TraceReader& reader_;
  SqlLimits limits_;
  Progress::Deadline deadline_;
  sqlite::MemoryBudget memory_;
  sqlite::SpillBudget spill_;
  std::vector<std::unique_ptr<VirtualTable>> tables_;
  sqlite::Database original_functions_;
  sqlite::Database database_;
  std::string lower_case_sql_;
  bool restricted_ = false;
  bool refused_ = false;
};

}  // namespace etwlens::storage
