#pragma once

#include <functional>
#include <vector>

#include "storage/queries/power/power_trace.h"

namespace etwlens::storage {

// The events that may set one of the gauges.
EventScan scan_power_levels(const PowerTrace& trace, power::GaugeSet gauges, TimeRange range,
                            Order order = Order::kAscending);
// What one of them says of those gauges, on the processors that are wanted.
std::vector<power::Level> read_power_levels(PowerTrace& trace, power::GaugeSet gauges, const StoredEvent& event);

using PowerLevelSink = std::function<void(const power::Level& level, TimeRange span)>;

// Gives each value that held within the range, with the part of the range in which it did; those of one gauge and
// processor in order. The value at the range's start comes from the last event before it, or else from the first after
// it, if that tells what held before.
void replay_power_levels(PowerTrace& trace, power::GaugeSet gauges, const PowerLevelSink& sink);

}  // namespace etwlens::storage
