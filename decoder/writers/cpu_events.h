#pragma once

#include <span>
#include <string_view>

#include "decoder/cpu/context_switch.h"
#include "decoder/writers/owned_event.h"

// The profiler's and the scheduler's events, beyond the plain ones of kernel_events.h.
namespace etwlens::writers {

// `interval` is in units of 100 ns for the timer, which is source 0.
OwnedEvent sampling_start(At at, uint32_t source, uint32_t interval, std::string_view name);
OwnedEvent counter_sample(At at, uint32_t tid, uint64_t address, uint16_t source);

struct Switch {
  uint32_t old_tid = 0;
  uint32_t new_tid = 0;
  cpu::ThreadState old_state = cpu::ThreadState::kWaiting;
  uint8_t wait_reason = 0;
  uint8_t previous_cstate = 0;
};

OwnedEvent context_switch(At at, const Switch& change);

struct TimedSwitch {
  int64_t time = 0;
  Switch change;
};

// As build 26100 packs them, each in the smallest packet that holds it. They have at most 16 threads besides the idle
// one, and are less than 2^30 ticks apart.
OwnedEvent compact_switches(At at, std::span<const TimedSwitch> switches);

// The waker is the thread that runs on the processor, unless written_by() names one.
OwnedEvent ready_thread(At at, uint32_t tid, bool by_dpc = false);

}  // namespace etwlens::writers
