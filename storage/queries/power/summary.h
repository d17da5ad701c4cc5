#pragma once

#include <array>
#include <optional>

#include "decoder/power/idle_records.h"
#include "decoder/power/mean.h"
#include "storage/queries/power/power_trace.h"

namespace etwlens::storage {

using TimeByCState = std::array<Nanos, power::kStateCount>;

// What one processor did in a range.
struct ProcessorPower {
  TimeByCState residency{};
  TimeByCState target_residency{};
  std::array<uint64_t, power::kStateCount> wakes{};  // by the state left
  bool is_clipped = false;                           // an idle period lacks its entry or its exit
  std::optional<Nanos> asleep_since;                 // the last idle entry, if it has no exit by the trace's end
  std::array<power::Mean, power::kGauges.size()> gauges;
  power::Mean utilization_percent;
  power::Mean utility_percent;
  std::optional<uint64_t> nominal_mhz;
  std::optional<uint64_t> hwp_request;  // at the range's end

  // The time in any state but kUnknownState.
  Nanos known_time() const;
};

struct PowerSummary {
  power::ByProcessor<ProcessorPower> processors;

  // How many processors were running, each judged by the time in which its state is known.
  std::optional<double> mean_concurrency() const;
};

PowerSummary summarize_power(PowerTrace& trace);

}  // namespace etwlens::storage
