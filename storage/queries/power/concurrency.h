#pragma once

#include <functional>
#include <vector>

#include "storage/queries/power/power_trace.h"

// How many processors ran at once.
namespace etwlens::storage {

// Gives each stretch of the range with the number of processors that were not between an idle entry and an exit.
// Returns how often a processor's events were found missing; its last known state then holds until its next event.
// A stretch that touches an outage is left out, and counts as one such time.
uint64_t replay_concurrency(PowerTrace& trace, const std::function<void(size_t running, TimeRange span)>& sink);

// What a parking node's histogram gained between two of its reports.
struct ParkingGrowth {
  const std::vector<uint16_t>& cpus;
  TimeRange span;
  std::vector<double> ticks_by_count;
};

// For each report written in the range that follows another.
void replay_parking_reports(PowerTrace& trace, const std::function<void(const ParkingGrowth& growth)>& sink);

struct ParkingNodeConcurrency {
  std::vector<uint16_t> cpus;
  std::vector<double> ticks_by_count;
};

struct PowerConcurrency {
  std::vector<double> time_by_count;  // in nanoseconds; empty if not recorded
  uint64_t gaps = 0;
  std::vector<ParkingNodeConcurrency> nodes;
};

PowerConcurrency measure_concurrency(PowerTrace& trace);

}  // namespace etwlens::storage
