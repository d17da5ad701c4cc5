#include "decoder/cpu/system_call.h"

#include <algorithm>
#include <array>
#include <utility>

#include "decoder/base/byte_cursor.h"
#include "decoder/events/kernel_names.h"

namespace etwlens::cpu {
namespace {

constexpr events::HookId kSystemCallEntryHook = 0x0F33;
constexpr events::HookId kSystemCallExitHook = 0x0F34;

}  // namespace

bool is_system_call_entry(const EventType& type) {
  return events::hook_of(type) == kSystemCallEntryHook;
}

bool is_system_call_exit(const EventType& type) {
  return events::hook_of(type) == kSystemCallExitHook;
}

std::optional<uint64_t> read_system_call_routine(const Event& entry) {
  if (entry.payload.size() < entry.type.pointer_size) return std::nullopt;
  return ByteCursor(entry.payload, "A system call").pointer(entry.type.pointer_size);
}

std::optional<uint32_t> read_system_call_status(const Event& exit) {
  if (exit.payload.size() < sizeof(uint32_t)) return std::nullopt;
  return load<uint32_t>(exit.payload.data());
}

std::optional<SystemCall> SystemCallTracker::enter(const SystemCall& call) {
  if (call.tid == kNoId) return call;
  std::vector<SystemCall>& calls = open_[call.tid];
  calls.push_back(call);
  if (calls.size() <= kMaxNesting) return std::nullopt;
  SystemCall oldest = calls.front();
  calls.erase(calls.begin());
  return oldest;
}

std::optional<SystemCall> SystemCallTracker::leave(uint32_t tid, Nanos ts, uint32_t status) {
  const auto found = open_.find(tid);
  if (found == open_.end() || found->second.empty()) return std::nullopt;
  SystemCall call = found->second.back();
  found->second.pop_back();
  call.status = status;
  call.duration = ts - call.ts;
  return call;
}

std::vector<SystemCall> SystemCallTracker::unfinished() const {
  std::vector<SystemCall> all;
  for (const auto& [tid, calls] : open_) all.insert(all.end(), calls.begin(), calls.end());
  std::ranges::sort(all, {}, [](const SystemCall& call) { return std::pair(call.ts, call.event_id); });
  return all;
}

}  // namespace etwlens::cpu
