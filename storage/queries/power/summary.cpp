#include "storage/queries/power/summary.h"

#include <algorithm>
#include <numeric>

#include "decoder/power/reports.h"
#include "storage/queries/power/idle_scan.h"
#include "storage/queries/power/level_replay.h"

namespace etwlens::storage {
namespace {

using PowerByProcessor = power::ByProcessor<ProcessorPower>;

void add_residency(PowerTrace& trace, PowerByProcessor& processors) {
  IdlePeriodScan periods(trace);
  while (const std::optional<power::Period> period = periods.next()) {
    ProcessorPower& processor = processors[period->cpu];
    const TimeRange part = period->span.within(trace.range());
    processor.residency[period->state] += part.to - part.from;
    if (part.from < part.to && power::is_idle(period->state) && !period->is_whole()) processor.is_clipped = true;
    if (period->end && period->end->is_wake() && trace.range().contains(period->end->ts)) {
      ++processor.wakes[power::is_idle(period->state) ? period->state : period->end->before];
    }
  }
  last_idle_entries(trace).for_each(
      [&](uint16_t cpu, const power::Transition& entry) { processors[cpu].asleep_since = entry.ts; });
}

void add_gauges(PowerTrace& trace, PowerByProcessor& processors) {
  replay_power_levels(trace, power::GaugeSet().set(), [&](const power::Level& level, TimeRange span) {
    ProcessorPower& processor = processors[level.cpu];
    if (level.gauge == power::Gauge::kTargetState) {
      processor.target_residency[level.value] += span.to - span.from;
    } else if (level.gauge == power::Gauge::kHwpRequest) {
      processor.hwp_request = level.value;
    } else {
      processor.gauges[index_of(level.gauge)].add(level.value, span.to - span.from);
    }
  });
}

// A report counts, whole, in the range in which it was written.
void add_utility(PowerTrace& trace, PowerByProcessor& processors) {
  EventScan scan = trace.scan(trace.range(), {power::Id::kUtility, power::Id::kUtilityHv});
  while (const StoredEvent* const event = scan.next()) {
    const std::optional<power::UtilityReport> report = trace.from_fields(*event, power::read_utility_report);
    if (!report) continue;
    ProcessorPower& processor = processors[report->cpu];
    processor.utilization_percent.add(report->utilization_percent(), report->time());
    if (const auto utility = report->utility_percent()) processor.utility_percent.add(*utility, report->time());
  }
}

void add_nominal_speeds(PowerTrace& trace, PowerByProcessor& processors) {
  using power::Id;
  EventScan scan = trace.scan({}, {Id::kCapabilities, Id::kCapabilitiesHv, Id::kPerfRundown, Id::kPerfRundownHv});
  while (const StoredEvent* const event = scan.next()) {
    const std::optional<events::Fields> fields = trace.fields(*event);
    const std::optional<uint16_t> cpu = fields ? trace.topology().processor(*fields) : std::nullopt;
    if (cpu) processors[*cpu].nominal_mhz = power::number_named(*fields, "NominalFrequency");
  }
}

}  // namespace

Nanos ProcessorPower::known_time() const {
  return std::accumulate(residency.begin(), residency.begin() + power::kUnknownState, Nanos{0});
}

std::optional<double> PowerSummary::mean_concurrency() const {
  std::optional<double> total;
  processors.for_each([&total](uint16_t /*cpu*/, const ProcessorPower& processor) {
    const Nanos known = processor.known_time();
    if (known == 0) return;
    total = total.value_or(0) + static_cast<double>(processor.residency[power::kRunning]) / static_cast<double>(known);
  });
  return total;
}

PowerSummary summarize_power(PowerTrace& trace) {
  PowerSummary summary;
  const size_t cpus = std::min<size_t>(trace.reader().info().cpus, power::kMaxProcessors);
  for (size_t cpu = 0; cpu < cpus; ++cpu) summary.processors[static_cast<uint16_t>(cpu)] = {};
  add_residency(trace, summary.processors);
  add_gauges(trace, summary.processors);
  add_utility(trace, summary.processors);
  add_nominal_speeds(trace, summary.processors);
  return summary;
}

}  // namespace etwlens::storage
