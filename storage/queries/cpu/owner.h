#pragma once

#include <compare>
#include <string>

#include "storage/trace/event_filter.h"

namespace etwlens::storage {

// One lifetime of a thread, and its process. What the trace does not tell is kNoId or null.
struct CpuOwner {
  uint32_t pid = kNoId;
  uint32_t tid = kNoId;
  const Process* process = nullptr;
  const Thread* thread = nullptr;

  static CpuOwner at(const TraceIndex& index, uint32_t thread_id, Nanos ts);

  bool is_idle() const { return pid == 0; }
  // By the filter's pid, process and tid.
  bool passes(const EventFilter& filter) const;
  // What all threads of its process share.
  CpuOwner whole_process() const { return {.pid = pid, .process = process}; }
  // "orders.exe (4312)", and for a thread "orders.exe (4312) thread 4328 worker".
  std::string name() const;

  friend auto operator<=>(const CpuOwner&, const CpuOwner&) = default;
};

}  // namespace etwlens::storage
