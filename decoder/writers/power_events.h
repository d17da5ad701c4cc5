#pragma once

#include <vector>

#include "decoder/interrupts/routine_run.h"
#include "decoder/power/event_ids.h"
#include "decoder/power/idle_records.h"
#include "decoder/writers/owned_event.h"

// Events of processor power and of interrupts. Each is about the processor in `at`, which is in the first group.
// Durations count 100 ns units.
namespace etwlens::writers {

OwnedEvent power_record(At at, power::Opcode opcode, ByteBuffer payload);
OwnedEvent idle_enter(At at, power::CState state, uint64_t expected = UINT64_MAX, uint16_t properties = 0);
OwnedEvent idle_exit(At at, power::CState state, uint32_t status = 0);
OwnedEvent idle_selection(At at, power::CState state, const std::vector<uint32_t>& vetoes);
OwnedEvent exit_latency(At at, power::CState state, uint32_t return_time, uint32_t total_time);
OwnedEvent target_change(At at, power::CState from, power::CState to);
OwnedEvent speed_change(At at, uint32_t from_mhz, uint32_t to_mhz);

OwnedEvent processor_power_event(At at, power::Id id, uint8_t version, ByteBuffer payload);
OwnedEvent perf_state_change(At at, uint32_t mhz, uint32_t hwp_request);
OwnedEvent perf_rundown(At at, uint32_t nominal_mhz);
OwnedEvent recorded_utility(At at, uint64_t busy, uint64_t idle, uint32_t delivered_percent);
OwnedEvent delivered_change(At at, uint32_t percent);
OwnedEvent thermal_cap(At at, uint32_t percent);
OwnedEvent park_core(At at, bool parked);
// Of a node with processors 0 to histogram.size() - 2.
OwnedEvent parking_stats(At at, const std::vector<uint64_t>& histogram);
OwnedEvent bucket_limits(At at, const std::vector<uint64_t>& limits);
OwnedEvent deep_idle(At at, bool enters);

struct CStateCost {
  uint16_t latency_us = 0;
  uint32_t power_mw = 0;
};

// The members of these two tables are made up, so each event brings its own description.
OwnedEvent c_state_table(At at, const std::vector<CStateCost>& states);
OwnedEvent qos_selection(At at, const std::vector<uint64_t>& hwp_requests);

// A run that begins at `at`.
OwnedEvent routine_run(At at, interrupts::Variety variety, uint64_t routine, int64_t duration, uint16_t vector = 0);

}  // namespace etwlens::writers
