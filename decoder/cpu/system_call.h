#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "decoder/base/time.h"
#include "decoder/events/event.h"

namespace etwlens::cpu {

struct SystemCall {
  Nanos ts = 0;
  int64_t event_id = 0;
  uint64_t routine = 0;
  uint32_t tid = kNoId;
  uint16_t cpu = 0;
  // Both or neither. The time includes any waits.
  std::optional<uint32_t> status;
  std::optional<Nanos> duration;
};

bool is_system_call_entry(const EventType& type);
bool is_system_call_exit(const EventType& type);

// Both give nothing if the payload is cut short.
std::optional<uint64_t> read_system_call_routine(const Event& entry);
std::optional<uint32_t> read_system_call_status(const Event& exit);

// Pairs each thread's entries and exits, in order of time. Calls nest where the kernel calls back into user mode.
class SystemCallTracker {
 public:
  // Some calls never return, such as NtContinue. Past this many, a thread's oldest is given up.
  static constexpr size_t kMaxNesting = 16;

  // Gives a call whose exit will not be found, if there is one now.
  std::optional<SystemCall> enter(const SystemCall& call);
  // Nothing if the thread is in no call that is known.
  std::optional<SystemCall> leave(uint32_t tid, Nanos ts, uint32_t status);
  // In order of time.
  std::vector<SystemCall> unfinished() const;

 private:
  std::unordered_map<uint32_t, std::vector<SystemCall>> open_;
};

}  // namespace etwlens::cpu
