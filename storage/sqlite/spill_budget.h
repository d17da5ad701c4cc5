#pragma once

#include <cstdint>

namespace etwlens::sqlite {

// While it lives, caps the temporary files that spill_vfs() opens on this thread, as for a large sort. Past the cap a
// statement fails with SQLITE_FULL. It must outlive the statements that it covers.
class SpillBudget {
 public:
  explicit SpillBudget(int64_t bytes);
  SpillBudget(const SpillBudget&) = delete;
  SpillBudget& operator=(const SpillBudget&) = delete;
  ~SpillBudget();

  // Whether there was room. A negative amount gives room back.
  bool spend(int64_t bytes);
  bool was_passed() const { return was_passed_; }

 private:
  int64_t remaining_;
  bool was_passed_ = false;
};

// The name of a file system for sqlite3_open_v2(). Without a budget it is the system's own.
const char* spill_vfs();

}  // namespace etwlens::sqlite
