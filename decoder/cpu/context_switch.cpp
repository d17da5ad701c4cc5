#include "decoder/cpu/context_switch.h"

#include <array>
#include <string_view>

#include "decoder/base/text.h"
#include "decoder/events/compact_switches.h"
#include "decoder/events/kernel_names.h"

namespace etwlens::cpu {
namespace {

constexpr events::HookId kCompactSwitchHook = 0x0525;

// What every version of a CSwitch event begins with.
struct SwitchPayload {
  uint32_t new_tid;
  uint32_t old_tid;
  int8_t new_priority;
  int8_t old_priority;
  uint8_t previous_cstate;  // a quantum in version 1, and a rank unless the old thread is the idle one
  uint8_t spare;
  uint8_t wait_reason;
  uint8_t flags;
  ThreadState old_state;
  uint8_t ideal_cpu;
};

// clang-format off
constexpr auto kWaitReasons = std::to_array<std::string_view>({
    "Executive", "FreePage", "PageIn", "PoolAllocation", "DelayExecution", "Suspended", "UserRequest", "WrExecutive",
    "WrFreePage", "WrPageIn", "WrPoolAllocation", "WrDelayExecution", "WrSuspended", "WrUserRequest", "WrEventPair",
    "WrQueue", "WrLpcReceive", "WrLpcReply", "WrVirtualMemory", "WrPageOut", "WrRendezvous", "WrKeyedEvent",
    "WrTerminated", "WrProcessInSwap", "WrCpuRateControl", "WrCalloutStack", "WrKernel", "WrResource", "WrPushLock",
    "WrMutex", "WrQuantumEnd", "WrDispatchInt", "WrPreempted", "WrYieldExecution", "WrFastMutex", "WrGuardedMutex",
    "WrRundown", "WrAlertByThreadId", "WrDeferredPreempt", "WrPhysicalFault", "WrIoRing", "WrMdlCache", "WrRcu"});
// clang-format on

// A compact switch numbers the states after the wait reasons, of which each of these builds brought more.
uint8_t count_of_wait_reasons(uint32_t os_build) {
  constexpr auto kCountSince = std::to_array<std::pair<uint32_t, uint8_t>>(
      {{26100, 43}, {22621, 42}, {22000, 41}, {16299, 40}, {9200, 39}, {1, 37}});
  for (const auto& [first_build, count] : kCountSince) {
    if (os_build >= first_build) return count;
  }
  return kCountSince.front().second;
}

}  // namespace

bool is_full_switch(const EventType& type) {
  return events::hook_of(type) == events::hooks::kContextSwitch;
}

bool is_compact_switch(const EventType& type) {
  return events::hook_of(type) == kCompactSwitchHook;
}

std::optional<ContextSwitch> read_full_switch(const Event& event, Nanos ts) {
  if (event.payload.size() < sizeof(SwitchPayload)) return std::nullopt;
  const auto payload = load<SwitchPayload>(event.payload.data());
  ContextSwitch change{.ts = ts,
                       .old_tid = payload.old_tid,
                       .new_tid = payload.new_tid,
                       .cpu = event.cpu,
                       .old_state = payload.old_state,
                       .old_priority = payload.old_priority};
  if (payload.old_tid != kIdleTid) {
    if (payload.old_state != ThreadState::kTerminated && !is_runnable(payload.old_state)) {
      change.wait_reason = payload.wait_reason;
    }
  } else if (event.type.version >= 2) {
    change.previous_cstate = payload.previous_cstate;
  }
  return change;
}

std::vector<ContextSwitch> expand_compact_switches(const Event& event, const Clock& clock, uint32_t os_build) {
  std::vector<ContextSwitch> changes;
  const std::optional<events::CompactSwitchBatch> batch = events::read_compact_switches(event.payload);
  if (!batch) return changes;
  const uint8_t reasons = count_of_wait_reasons(os_build);
  changes.reserve(batch->switches.size());
  for (const events::CompactSwitch& packet : batch->switches) {
    if (!changes.empty()) changes.back().new_tid = packet.old_tid;
    ContextSwitch change{.ts = clock.to_nanos(packet.raw_time),
                         .old_tid = packet.old_tid,
                         .cpu = event.cpu,
                         .old_priority = packet.old_priority};
    if (const std::optional<uint8_t> code = packet.old_state_or_wait_reason) {
      change.old_state = *code < reasons ? ThreadState::kWaiting : static_cast<ThreadState>(*code - reasons);
      if (*code < reasons) change.wait_reason = code;
    }
    changes.push_back(change);
  }
  return changes;
}

bool is_runnable(ThreadState state) {
  return state == ThreadState::kReady || state == ThreadState::kRunning || state == ThreadState::kStandby ||
         state == ThreadState::kDeferredReady;
}

std::string wait_reason_name(uint8_t reason) {
  return reason < kWaitReasons.size() ? std::string(kWaitReasons[reason]) : std::to_string(reason);
}

std::optional<uint8_t> find_wait_reason(std::string_view name) {
  for (unsigned reason = 0; reason <= UINT8_MAX; ++reason) {
    if (equals_ignoring_case(name, wait_reason_name(static_cast<uint8_t>(reason)))) return static_cast<uint8_t>(reason);
  }
  return std::nullopt;
}

}  // namespace etwlens::cpu
