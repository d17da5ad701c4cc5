#include "storage/queries/power/timeline.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/power/reports.h"
#include "storage/queries/power/concurrency.h"
#include "storage/queries/power/idle_scan.h"
#include "storage/queries/power/level_replay.h"
#include "storage/queries/power/questions.h"

namespace etwlens::storage {
namespace {

using power::Gauge;
using Scale = SeriesBuilder::Scale;
using SeriesList = std::vector<NamedSeries>;

constexpr double kWholePercent = 100;

SeriesList named_by_state(const SeriesBuilder& builder) {
  SeriesList series;
  builder.append_to(series, [](size_t state) { return power::state_name(static_cast<power::CState>(state)); });
  return series;
}

SeriesList idle_state_series(PowerTrace& trace, const Buckets& buckets) {
  SeriesBuilder builder(buckets, Scale::kOfSpan);
  IdlePeriodScan periods(trace);
  while (const std::optional<power::Period> period = periods.next()) {
    builder.add(period->cpu, period->state, period->span, kWholePercent);
  }
  return named_by_state(builder);
}

SeriesList target_state_series(PowerTrace& trace, const Buckets& buckets) {
  SeriesBuilder builder(buckets, Scale::kOfSpan);
  replay_power_levels(trace, power::set_of({Gauge::kTargetState}), [&](const power::Level& level, TimeRange span) {
    builder.add(level.cpu, level.value, span, kWholePercent);
  });
  return named_by_state(builder);
}

template <Gauge... kShown>
SeriesList gauge_series(PowerTrace& trace, const Buckets& buckets) {
  SeriesBuilder builder(buckets, Scale::kMean);
  replay_power_levels(trace, power::set_of({kShown...}), [&](const power::Level& level, TimeRange span) {
    builder.add(level.cpu, index_of(level.gauge), span, static_cast<double>(level.value));
  });
  SeriesList series;
  builder.append_to(series, [](size_t gauge) { return std::string(power::kGauges[gauge].name); });
  return series;
}

SeriesList hwp_series(PowerTrace& trace, const Buckets& buckets) {
  static constexpr std::array kNames = {"minimum", "maximum", "desired", "epp"};
  SeriesBuilder builder(buckets, Scale::kMean);
  replay_power_levels(trace, power::set_of({Gauge::kHwpRequest}), [&](const power::Level& level, TimeRange span) {
    const power::HwpRequest request(level.value);
    const std::array values = {request.minimum, request.maximum, request.desired, request.epp};
    for (size_t field = 0; field < values.size(); ++field) builder.add(level.cpu, field, span, values[field]);
  });
  SeriesList series;
  builder.append_to(series, [](size_t field) { return kNames[field]; });
  return series;
}

SeriesList parked_series(PowerTrace& trace, const Buckets& buckets) {
  SeriesBuilder cores(buckets, Scale::kOfSpan);
  SeriesBuilder shares(buckets, Scale::kMean);
  replay_power_levels(trace, power::set_of({Gauge::kParked}), [&](const power::Level& level, TimeRange span) {
    cores.add(std::nullopt, 0, span, level.value != 0 ? 1 : 0);
    shares.add(level.cpu, index_of(level.gauge), span, static_cast<double>(level.value));
  });
  SeriesList series;
  cores.append_to(series, [](size_t /*id*/) { return "parked_cores"; });
  shares.append_to(series, [](size_t gauge) { return std::string(power::kGauges[gauge].name); });
  return series;
}

// A report is about the time since its processor's last, so each processor's first after the range counts too.
SeriesList utilization_series(PowerTrace& trace, const Buckets& buckets) {
  const std::vector ids = {power::Id::kUtility, power::Id::kUtilityHv};
  const TimeRange range = trace.range();
  const bool has_earlier = trace.scan({.to = range.from}, ids, Order::kDescending).next() != nullptr;
  SeriesBuilder builder(buckets, Scale::kMean);
  power::ByProcessor<Nanos> reported_at;
  size_t past_range = 0;
  EventScan scan = trace.scan({.from = range.from}, ids);
  while (const StoredEvent* const event = trace.is_everyone(past_range) ? nullptr : scan.next()) {
    const std::optional<power::UtilityReport> report = trace.from_fields(*event, power::read_utility_report);
    if (!report || !trace.wants(report->cpu)) continue;
    const Nanos* const last = reported_at.find(report->cpu);
    if (last != nullptr && *last >= range.to) continue;
    const Nanos first_from = has_earlier ? range.from : event->ts();
    const TimeRange span{last != nullptr ? *last + 1 : first_from, event->ts() + 1};
    builder.add(report->cpu, 0, span, report->utilization_percent());
    if (const std::optional<double> utility = report->utility_percent()) builder.add(report->cpu, 1, span, *utility);
    reported_at[report->cpu] = event->ts();
    if (event->ts() >= range.to) ++past_range;
  }
  SeriesList series;
  builder.append_to(series, [](size_t id) { return id == 0 ? "utilization_percent" : "utility_percent"; });
  return series;
}

SeriesList concurrency_series(PowerTrace& trace, const Buckets& buckets) {
  SeriesBuilder exact(buckets, Scale::kMean);
  replay_concurrency(trace, [&exact](size_t running, TimeRange span) {
    exact.add(std::nullopt, 0, span, static_cast<double>(running));
  });
  SeriesBuilder nodes(buckets, Scale::kMean);
  replay_parking_reports(trace, [&nodes](const ParkingGrowth& growth) {
    const std::optional<double> mean = power::mean_of_histogram(growth.ticks_by_count);
    if (mean) nodes.add(std::nullopt, growth.cpus.front(), growth.span, *mean);
  });
  SeriesList series;
  exact.append_to(series, [](size_t /*id*/) { return "exact"; });
  nodes.append_to(series, [](size_t first_cpu) { return fmt::format("node_of_cpu_{}", first_cpu); });
  return series;
}

constexpr auto kPowerMetrics = std::to_array<PowerMetric>({
    {"idle_state", &kIdleQuestion, idle_state_series},
    {"target_state", &kIdleQuestion, target_state_series},
    {"deep_idle", &kIdleQuestion, gauge_series<Gauge::kDeepIdle>},
    {"frequency", &kSpeedQuestion, gauge_series<Gauge::kMhz, Gauge::kDeliveredMhz>},
    {"performance", &kSpeedQuestion,
     gauge_series<Gauge::kDeliveredPerformance, Gauge::kDeliveredFrequency, Gauge::kThermalCap, Gauge::kBiosCap>},
    {"utilization", &kSpeedQuestion, utilization_series},
    {"tuning", &kSpeedQuestion, gauge_series<Gauge::kMinimum, Gauge::kMaximum, Gauge::kEpp>},
    {"hwp", &kSpeedQuestion, hwp_series},
    {"concurrency", &kPowerQuestion, concurrency_series},
    {"parked", &kSpeedQuestion, parked_series},
});

}  // namespace

std::span<const PowerMetric> power_metrics() {
  return kPowerMetrics;
}

}  // namespace etwlens::storage
