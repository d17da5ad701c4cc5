#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "decoder/base/time.h"
#include "decoder/events/event.h"

namespace etwlens::cpu {

// Every processor's idle thread has this id.
constexpr uint32_t kIdleTid = 0;

// The kernel's KTHREAD_STATE.
enum class ThreadState : uint8_t {
  kInitialized,
  kReady,
  kRunning,
  kStandby,
  kTerminated,
  kWaiting,
  kTransition,
  kDeferredReady,
  kGateWait,
  kWaitingForSwapIn,
};

// One change of thread on a processor, from a CSwitch event or from a packet of a CompCS event.
struct ContextSwitch {
  Nanos ts = 0;
  int64_t event_id = 0;  // of the record that holds it
  uint32_t old_tid = kIdleTid;
  uint32_t new_tid = kNoId;  // kNoId for a processor's last compact switch
  uint16_t cpu = 0;
  ThreadState old_state = ThreadState::kReady;
  std::optional<uint8_t> wait_reason;  // only if the old thread waits
  std::optional<int> old_priority;
  // Only if the old thread is the idle one, and never in a compact switch. As recorded: 0 is the shallowest idle state.
  std::optional<uint8_t> previous_cstate;
};

bool is_full_switch(const EventType& type);
bool is_compact_switch(const EventType& type);

// Nothing if the payload is cut short.
std::optional<ContextSwitch> read_full_switch(const Event& event, Nanos ts);
// The switches of one CompCS event. The new thread of the last is the old one of the processor's next switch.
std::vector<ContextSwitch> expand_compact_switches(const Event& event, const Clock& clock, uint32_t os_build);

// Whether a thread that left in this state could have gone on running.
bool is_runnable(ThreadState state);

// The kernel's name, such as "WrQueue", or the number if it is newer than this program.
std::string wait_reason_name(uint8_t reason);
// The reverse, in any case.
std::optional<uint8_t> find_wait_reason(std::string_view name);

}  // namespace etwlens::cpu
