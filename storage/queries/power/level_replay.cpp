#include "storage/queries/power/level_replay.h"

#include <array>

#include "decoder/events/providers.h"

namespace etwlens::storage {
namespace {

using power::Gauge;
using power::GaugeSet;
using power::Level;

class LevelReplay {
 public:
  LevelReplay(PowerTrace& trace, const PowerLevelSink& sink)
      : trace_(trace), sink_(sink), held_(trace.held(Stream::kPower)), range_(trace.range().within(held_)) {}

  void run(GaugeSet gauges) {
    // A rundown outlives the changes that followed it, so one from before `held_` is stale.
    for_each_of(gauges, [this](Gauge gauge) { take_nearest(gauge, {held_.from, range_.from}, Order::kDescending); });
    EventScan scan = scan_power_levels(trace_, gauges, range_);
    while (const StoredEvent* const event = scan.next()) {
      for (const Level& level : read_power_levels(trace_, gauges, *event)) take(level, event->ts());
    }
    for_each_of(gauges, [this](Gauge gauge) {
      take_nearest(gauge, {range_.to, held_.to}, Order::kAscending);
      standing(gauge).for_each([this](uint16_t /*cpu*/, const Standing& last) {
        give(last.level, {last.since, held_.to});
      });
    });
  }

 private:
  struct Standing {
    Level level;
    Nanos since = 0;
  };

  static void for_each_of(GaugeSet gauges, const std::function<void(Gauge)>& visit) {
    for (const power::GaugeInfo& info : power::kGauges) {
      if (gauges.test(index_of(info.gauge))) visit(info.gauge);
    }
  }

  power::ByProcessor<Standing>& standing(Gauge gauge) { return standing_[index_of(gauge)]; }

  // For each processor that has no value yet, the first that the scan meets.
  void take_nearest(Gauge gauge, TimeRange range, Order order) {
    const GaugeSet gauges = power::set_of({gauge});
    EventScan scan = scan_power_levels(trace_, gauges, range, order);
    while (const StoredEvent* const event = trace_.is_everyone(standing(gauge).count()) ? nullptr : scan.next()) {
      for (const Level& level : read_power_levels(trace_, gauges, *event)) {
        if (standing(gauge).find(level.cpu) == nullptr) take(level, event->ts());
      }
    }
  }

  void take(const Level& level, Nanos ts) {
    if (const Standing* const before = standing(level.gauge).find(level.cpu)) {
      give(before->level, {before->since, ts});
    } else if (level.previous) {
      give({level.gauge, level.cpu, *level.previous}, {held_.from, ts});
    }
    standing(level.gauge)[level.cpu] = {level, ts};
  }

  void give(const Level& level, TimeRange span) const {
    span = span.within(range_);
    if (span.from < span.to) sink_(level, span);
  }

  PowerTrace& trace_;
  const PowerLevelSink& sink_;
  TimeRange held_;
  TimeRange range_;
  std::array<power::ByProcessor<Standing>, power::kGauges.size()> standing_;
};

std::optional<std::vector<Level>> levels_in(PowerTrace& trace, const StoredEvent& event) {
  const TypeInfo& type = event.type();
  if (type.type.provider == providers::kPower) {
    return trace.checked(event, power::read_kernel_levels(event.record(), trace.topology()));
  }
  if (type.type.provider == providers::kKernelTimer) {
    return trace.checked(event, power::read_deep_idle(type.name, event.cpu()));
  }
  return trace.from_fields(event, [&type](const events::Fields& fields, const power::Topology& topology) {
    return power::read_levels(type.type, fields, topology);
  });
}

}  // namespace

EventScan scan_power_levels(const PowerTrace& trace, GaugeSet gauges, TimeRange range, Order order) {
  const auto may_set = [gauges, sources = trace.level_sources()](const TypeInfo& type) {
    return (power::gauges_of(type.type, type.name, sources) & gauges).any();
  };
  return trace.scan(range, may_set, order);
}

std::vector<Level> read_power_levels(PowerTrace& trace, GaugeSet gauges, const StoredEvent& event) {
  std::vector<Level> levels = levels_in(trace, event).value_or(std::vector<Level>());
  gauges &= power::gauges_of(event.type().type, event.type().name, trace.level_sources());
  std::erase_if(levels,
                [&](const Level& level) { return !gauges.test(index_of(level.gauge)) || !trace.wants(level.cpu); });
  return levels;
}

void replay_power_levels(PowerTrace& trace, GaugeSet gauges, const PowerLevelSink& sink) {
  LevelReplay(trace, sink).run(gauges);
}

}  // namespace etwlens::storage
