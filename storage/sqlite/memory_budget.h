#pragma once

#include <cstdint>

namespace etwlens::sqlite {

// While it lives, caps what SQLite may allocate on this thread. SQLite's own heap limit covers the whole process, so
// under it one greedy query would make a recording's writes fail.
class MemoryBudget {
 public:
  explicit MemoryBudget(int64_t bytes);
  MemoryBudget(const MemoryBudget&) = delete;
  MemoryBudget& operator=(const MemoryBudget&) = delete;
  ~MemoryBudget();

  // Hooks SQLite's allocator. It must come before any other use of SQLite; Database sees to that.
  static void install();

 private:
  int64_t remaining_;
};

}  // namespace etwlens::sqlite
