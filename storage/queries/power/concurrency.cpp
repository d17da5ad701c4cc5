#include "storage/queries/power/concurrency.h"

#include <map>
#include <utility>

#include "decoder/power/reports.h"
#include "storage/queries/power/idle_scan.h"

namespace etwlens::storage {
namespace {

// Each node reports at each check, so this many reports reach back to every node's last.
constexpr size_t kMaxParkingNodes = 256;

// For a processor without an earlier transition, its first later one tells.
power::ByProcessor<power::CState> states_at_start(PowerTrace& trace) {
  power::ByProcessor<power::CState> states;
  IdleTransitionScan scan(trace, trace.range().from);
  scan.earlier().for_each([&states](uint16_t cpu, const power::Transition& last) { states[cpu] = last.after; });
  while (const std::optional<power::Transition> next = trace.is_everyone(states.count()) ? std::nullopt : scan.next()) {
    if (states.find(next->cpu) == nullptr) states[next->cpu] = next->before;
  }
  return states;
}

Nanos time_of_earlier_reports(const PowerTrace& trace) {
  Nanos from = trace.range().from;
  EventScan scan = trace.scan({.to = from}, {power::Id::kParkingStats}, Order::kDescending);
  for (size_t seen = 0; seen < kMaxParkingNodes; ++seen) {
    const StoredEvent* const event = scan.next();
    if (event == nullptr) break;
    from = event->ts();
  }
  return from;
}

}  // namespace

uint64_t replay_concurrency(PowerTrace& trace, const std::function<void(size_t running, TimeRange span)>& sink) {
  power::ByProcessor<power::CState> states = states_at_start(trace);
  if (states.count() == 0) return 0;
  size_t running = 0;
  states.for_each([&running](uint16_t /*cpu*/, power::CState state) { running += state == power::kRunning ? 1 : 0; });

  const TimeRange range = trace.range().within(trace.held_for_idling());
  uint64_t gaps = 0;
  Nanos since = range.from;
  const auto advance_to = [&](Nanos ts) {
    const TimeRange span{std::exchange(since, ts), ts};
    if (span.from >= span.to) return;
    if (trace.touches_outage(span)) {
      ++gaps;
    } else {
      sink(running, span);
    }
  };
  IdleTransitionScan scan(trace, range.from);
  for (std::optional<power::Transition> next = scan.next(); next && next->ts < range.to; next = scan.next()) {
    advance_to(next->ts);
    if (const power::CState* const state = states.find(next->cpu)) {
      if (next->follows_gap || power::is_idle(*state) != power::is_idle(next->before)) ++gaps;
      if (*state == power::kRunning) --running;
    }
    states[next->cpu] = next->after;
    if (next->after == power::kRunning) ++running;
  }
  advance_to(range.to);
  return gaps;
}

void replay_parking_reports(PowerTrace& trace, const std::function<void(const ParkingGrowth& growth)>& sink) {
  struct LastReport {
    Nanos ts = 0;
    std::vector<uint64_t> histogram;
  };
  std::map<std::vector<uint16_t>, LastReport> by_node;
  EventScan scan = trace.scan({time_of_earlier_reports(trace), trace.range().to}, {power::Id::kParkingStats});
  while (const StoredEvent* const event = scan.next()) {
    std::optional<power::ParkingReport> report = trace.from_fields(*event, power::read_parking_report);
    if (report && by_node.size() == kMaxParkingNodes && !by_node.contains(report->cpus)) {
      report = trace.checked<power::ParkingReport>(*event, std::nullopt);
    }
    if (!report) continue;
    LastReport& last = by_node[report->cpus];
    const std::optional<std::vector<uint64_t>> growth = power::histogram_growth(last.histogram, report->histogram);
    if (growth && trace.range().contains(event->ts())) {
      sink({report->cpus, {last.ts, event->ts()}, std::vector<double>(growth->begin(), growth->end())});
    }
    last = {event->ts(), std::move(report->histogram)};
  }
}

PowerConcurrency measure_concurrency(PowerTrace& trace) {
  PowerConcurrency concurrency;
  concurrency.gaps = replay_concurrency(trace, [&times = concurrency.time_by_count](size_t running, TimeRange span) {
    if (running >= times.size()) times.resize(running + 1);
    times[running] += static_cast<double>(span.to - span.from);
  });

  std::map<std::vector<uint16_t>, std::vector<double>> by_node;
  replay_parking_reports(trace, [&by_node](const ParkingGrowth& growth) {
    std::vector<double>& ticks = by_node[growth.cpus];
    ticks.resize(growth.cpus.size() + 1);
    for (size_t count = 0; count < growth.ticks_by_count.size(); ++count) ticks[count] += growth.ticks_by_count[count];
  });
  for (const auto& [cpus, ticks] : by_node) concurrency.nodes.push_back({cpus, ticks});
  return concurrency;
}

}  // namespace etwlens::storage
