#pragma once

#include <vector>

#include "decoder/power/reports.h"
#include "storage/queries/power/power_trace.h"

namespace etwlens::storage {

// An entry of the last table that one processor or domain reported.
struct PowerTableRow {
  uint64_t owner = 0;
  size_t index = 0;
  EventId event = 0;
  power::TableEntry entry;
};

// The firmware's C-states by processor. They do not change, so the range does not matter.
std::vector<PowerTableRow> list_c_states(PowerTrace& trace);
// The performance request of each quality-of-service class at the range's end, by domain.
std::vector<PowerTableRow> list_qos_requests(PowerTrace& trace);

}  // namespace etwlens::storage
