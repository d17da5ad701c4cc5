#include "storage/queries/cpu/owner.h"

#include <fmt/core.h>

#include "decoder/cpu/context_switch.h"

namespace etwlens::storage {

CpuOwner CpuOwner::at(const TraceIndex& index, uint32_t thread_id, Nanos ts) {
  CpuOwner owner{.tid = thread_id, .thread = index.threads.at(thread_id, ts)};
  if (thread_id == cpu::kIdleTid) {
    owner.pid = 0;
  } else if (owner.thread != nullptr) {
    owner.pid = owner.thread->pid;
  }
  owner.process = index.processes.at(owner.pid, ts);
  return owner;
}

bool CpuOwner::passes(const EventFilter& filter) const {
  return filter.tid.value_or(tid) == tid && filter.pid.value_or(pid) == pid &&
         (!filter.process || (process != nullptr && process->id == *filter.process));
}

std::string CpuOwner::name() const {
  std::string text = process != nullptr ? process->name : "";
  if (text.empty()) text = is_idle() ? "Idle" : "unknown process";
  if (pid != kNoId) text += fmt::format(" ({})", pid);
  if (tid != kNoId) text += fmt::format(" thread {}", tid);
  if (thread != nullptr && !thread->name.empty()) text += fmt::format(" {}", thread->name);
  return text;
}

}  // namespace etwlens::storage
