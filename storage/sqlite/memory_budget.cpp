#include "storage/sqlite/memory_budget.h"

#include <mutex>

#include <sqlite3.h>

namespace etwlens::sqlite {
namespace {

sqlite3_mem_methods system_allocator;
thread_local int64_t* thread_remaining = nullptr;

bool spend(int64_t bytes) {
  if (thread_remaining == nullptr) return true;
  if (bytes > *thread_remaining) return false;
  *thread_remaining -= bytes;
  return true;
}

void* allocate(int size) {
  return spend(size) ? system_allocator.xMalloc(size) : nullptr;
}

void* reallocate(void* block, int size) {
  return spend(size - system_allocator.xSize(block)) ? system_allocator.xRealloc(block, size) : nullptr;
}

void release(void* block) {
  if (thread_remaining != nullptr) *thread_remaining += system_allocator.xSize(block);
  system_allocator.xFree(block);
}

}  // namespace

MemoryBudget::MemoryBudget(int64_t bytes) : remaining_(bytes) {
  thread_remaining = &remaining_;
}

MemoryBudget::~MemoryBudget() {
  thread_remaining = nullptr;
}

void MemoryBudget::install() {
  static std::once_flag once;
  std::call_once(once, [] {
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);  // its counters put every allocation under one lock
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &system_allocator);
    sqlite3_mem_methods budgeted = system_allocator;
    budgeted.xMalloc = allocate;
    budgeted.xRealloc = reallocate;
    budgeted.xFree = release;
    sqlite3_config(SQLITE_CONFIG_MALLOC, &budgeted);
  });
}

}  // namespace etwlens::sqlite
