#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "decoder/base/time.h"

// Who waits for whom at one moment, as events, a kernel dump or the running machine tell it. What a source does not
// tell is empty.
namespace etwlens::waits {

// The value of KTHREAD_STATE for a thread that has exited.
constexpr uint8_t kTerminated = 4;

// The values of KWAIT_REASON that are acted on.
constexpr uint8_t kExecutive = 0;
constexpr uint8_t kHeldSuspended = 5;
constexpr uint8_t kUserRequest = 6;
constexpr uint8_t kWrSuspended = 12;
constexpr uint8_t kWrQueue = 15;
constexpr uint8_t kWrLpcReply = 17;

enum class Kind : uint8_t { kAlpc, kMutex, kCriticalSection, kSendMessage, kCom, kThread, kProcess, kOther };

struct Wait {
  Kind kind = Kind::kOther;
  std::string object;  // its name, else its id or address
  // Who must act to end it. A request that no thread has in hand names only the process.
  std::optional<uint32_t> holder_tid;
  std::optional<uint32_t> holder_pid;
  bool is_abandoned = false;  // by a thread that has exited
  std::optional<Nanos> duration;
};

struct Thread {
  uint32_t pid = 0;
  std::string name;
  std::optional<uint8_t> state;        // KTHREAD_STATE
  std::optional<uint8_t> wait_reason;  // if it waits
  std::optional<uint32_t> suspend_count;

  bool is_suspended() const {
    return suspend_count > 0U || wait_reason == kHeldSuspended || wait_reason == kWrSuspended;
  }
};

struct Process {
  std::string name;
  std::optional<uint32_t> parent_pid;
  std::optional<bool> is_debugged;
  bool is_frozen = false;
};

// Every thread and process that a wait names is listed, and so is each thread's process.
struct Scene {
  std::map<uint32_t, Wait> waits;  // by the thread that waits
  std::map<uint32_t, Thread> threads;
  std::map<uint32_t, Process> processes;
  bool lists_all_threads = false;
  std::vector<std::string> warnings;
};

// Thread times count clock ticks in 32 bits, which wrap. A wait that began after `now` was read has lasted no time.
inline Nanos time_between_ticks(uint32_t began, uint32_t now, uint32_t tick_length) {
  const auto ticks = static_cast<int32_t>(now - began);
  return ticks > 0 ? Nanos{ticks} * tick_length : 0;
}

}  // namespace etwlens::waits
