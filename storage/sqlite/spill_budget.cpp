#include "storage/sqlite/spill_budget.h"

#include <new>

#include <sqlite3.h>

#include "decoder/base/bytes.h"

namespace etwlens::sqlite {
namespace {

thread_local SpillBudget* thread_spill_budget = nullptr;

// It follows the system's own file in memory, and stands in for that file's methods.
struct SpillMeter : sqlite3_io_methods {
  const sqlite3_io_methods* system;
  SpillBudget* budget;
  int64_t size;
};

void* place_of_meter(sqlite3_file* file, const sqlite3_vfs* vfs) {
  return reinterpret_cast<uint8_t*>(file) + vfs->szOsFile - sizeof(SpillMeter);
}

SpillMeter& meter_of(sqlite3_file* file) {
  return *static_cast<SpillMeter*>(const_cast<sqlite3_io_methods*>(file->pMethods));
}

int write_metered(sqlite3_file* file, const void* from, int size, sqlite3_int64 offset) {
  SpillMeter& meter = meter_of(file);
  if (const int64_t growth = offset + size - meter.size; growth > 0) {
    if (!meter.budget->spend(growth)) return SQLITE_FULL;
    meter.size += growth;
  }
  return meter.system->xWrite(file, from, size, offset);
}

int close_metered(sqlite3_file* file) {
  const SpillMeter& meter = meter_of(file);
  meter.budget->spend(-meter.size);
  return meter.system->xClose(file);
}

int open_metered(sqlite3_vfs* self, const char* name, sqlite3_file* file, int flags, int* granted) {
  sqlite3_vfs* const system = sqlite3_vfs_find(nullptr);
  const int result = system->xOpen(system, name, file, flags, granted);
  const bool is_temporary = name == nullptr;
  if (result != SQLITE_OK || !is_temporary || thread_spill_budget == nullptr) return result;
  auto* const meter =
      new (place_of_meter(file, self)) SpillMeter{*file->pMethods, file->pMethods, thread_spill_budget, 0};
  meter->iVersion = 1;  // has no memory mapping, for which a file is grown without a write
  meter->xWrite = write_metered;
  meter->xClose = close_metered;
  file->pMethods = meter;
  return result;
}

}  // namespace

SpillBudget::SpillBudget(int64_t bytes) : remaining_(bytes) {
  thread_spill_budget = this;
}

SpillBudget::~SpillBudget() {
  thread_spill_budget = nullptr;
}

bool SpillBudget::spend(int64_t bytes) {
  if (bytes > remaining_) {
    was_passed_ = true;
    return false;
  }
  remaining_ -= bytes;
  return true;
}

const char* spill_vfs() {
  static sqlite3_vfs vfs;
  [[maybe_unused]] static const int registered = [] {
    vfs = *sqlite3_vfs_find(nullptr);
    const size_t system_file = align_up(static_cast<size_t>(vfs.szOsFile), alignof(SpillMeter));
    vfs.szOsFile = static_cast<int>(system_file + sizeof(SpillMeter));
    vfs.zName = "etwlens-spill";
    vfs.xOpen = open_metered;
    return sqlite3_vfs_register(&vfs, 0);
  }();
  return vfs.zName;
}

}  // namespace etwlens::sqlite
