#include "storage/queries/power/idle_detail.h"

#include <algorithm>

#include <fmt/core.h>

#include "storage/queries/power/idle_scan.h"

namespace etwlens::storage {
namespace {

void check_detail_rows(size_t rows) {
  if (rows <= kMaxIdleDetailRows) return;
  throw Error(ErrorCode::kTooLarge,
              fmt::format("The range names more than {} idle states and veto reasons, which no machine has.",
                          kMaxIdleDetailRows),
              "The trace is probably damaged. Ask for a shorter range, or read the records under /events.");
}

std::optional<std::vector<Nanos>> recorded_bucket_limits(PowerTrace& trace) {
  EventScan scan = trace.scan({}, {power::Id::kBucketLimits}, Order::kDescending);
  while (const StoredEvent* const event = scan.next()) {
    if (auto limits = trace.checked(*event, power::read_bucket_limits(event->record()))) return limits;
  }
  return std::nullopt;
}

void add_whole_period(IdleTimes& times, const power::Period& period) {
  IdleStateTimes& state = times.states[period.state];
  const Nanos duration = period.duration();
  ++state.periods;
  if (period.end->failed) ++state.failed;
  state.total += std::min(duration, kMaxNanos - state.total);
  state.longest = std::max(state.longest, duration);
  const std::vector<Nanos>& limits = times.bucket_limits;
  state.periods_by_bucket.resize(limits.size() + 1);
  ++state.periods_by_bucket[static_cast<size_t>(std::ranges::upper_bound(limits, duration) - limits.begin())];

  const std::optional<power::Forecast> forecast = period.forecast();
  if (!forecast || !forecast->duration) return;
  ++state.forecasts;
  state.expected.add(*forecast->duration);
  state.actual.add(duration);
  if (duration < *forecast->duration / 2) ++state.woke_early;
}

void add_forecast(IdleTimes& times, const power::Forecast& forecast) {
  ++times.by_expected_wake_reason[forecast.wake_reason];
  for (size_t bit = 0; bit < times.by_property.size(); ++bit) {
    if (((forecast.properties >> bit) & 1) != 0) ++times.by_property[bit];
  }
}

EventScan scan_wanted_processors(const PowerTrace& trace, PowerTrace::TypeTest type) {
  return {trace.reader(), {.range = trace.range(), .cpu = trace.only_cpu(), .type = std::move(type)}};
}

}  // namespace

IdleTimes measure_idle_times(PowerTrace& trace) {
  const std::optional<std::vector<Nanos>> limits = recorded_bucket_limits(trace);
  IdleTimes times{.bucket_limits = limits.value_or(power::usual_bucket_limits()), .has_own_limits = limits.has_value()};
  IdlePeriodScan periods(trace);
  while (const std::optional<power::Period> period = periods.next()) {
    if (!period->start || !power::is_idle(period->start->after) || !trace.range().contains(period->span.from)) continue;
    if (const std::optional<power::Forecast> forecast = period->forecast()) add_forecast(times, *forecast);
    if (period->is_whole() && power::is_idle(period->state)) {
      add_whole_period(times, *period);
    } else {
      ++times.incomplete;
    }
  }
  return times;
}

IdleVetoNames::IdleVetoNames(PowerTrace& trace) {
  EventScan scan = trace.scan({}, {power::Id::kVetoName});
  while (const StoredEvent* const event = names_.size() < kMaxIdleDetailRows ? scan.next() : nullptr) {
    const events::Fields fields = trace.fields(*event).value_or(events::Fields());
    const std::optional<uint64_t> reason = power::number_named(fields, "VetoReason");
    const events::Field* const name = events::find_field(fields, "Name");
    if (reason && name != nullptr) names_[*reason] = events::bounded_name(events::to_text(name->value));
  }
}

std::string IdleVetoNames::text_of(uint32_t reason) const {
  const auto found = names_.find(reason);
  return found != names_.end() ? found->second : power::veto_text(reason);
}

std::vector<IdleSelectionCount> count_idle_selections(PowerTrace& trace) {
  struct Tally {
    uint64_t count = 0;
    std::map<uint32_t, uint64_t> by_veto;
  };
  std::map<std::pair<bool, uint32_t>, Tally> tallies;
  size_t rows = 0;
  EventScan scan = scan_wanted_processors(trace, [](const TypeInfo& type) { return power::is_selection(type.type); });
  while (const StoredEvent* const event = scan.next()) {
    const std::optional<power::Selection> selection = trace.checked(*event, power::read_selection(event->record()));
    if (!selection) continue;
    Tally& tally = tallies[{selection->is_platform, selection->state}];
    if (tally.count++ == 0) ++rows;
    for (const uint32_t veto : selection->vetoes) {
      if (tally.by_veto[veto]++ == 0) ++rows;
    }
    check_detail_rows(rows);
  }

  const IdleVetoNames names(trace);
  std::vector<IdleSelectionCount> counts;
  for (const auto& [choice, tally] : tallies) {
    IdleSelectionCount& row = counts.emplace_back(IdleSelectionCount{{choice.first, choice.second}, tally.count});
    for (const auto& [code, count] : tally.by_veto) row.vetoes.push_back({code, names.text_of(code), count});
    std::ranges::stable_sort(row.vetoes, std::greater(), &IdleVetoCount::count);
  }
  return counts;
}

std::vector<ExitLatencies> measure_exit_latencies(PowerTrace& trace) {
  std::map<std::pair<uint32_t, power::CState>, ExitLatencies> by_state;
  EventScan scan =
      scan_wanted_processors(trace, [](const TypeInfo& type) { return is(type.type, power::Opcode::kExitLatency); });
  while (const StoredEvent* const event = scan.next()) {
    const std::optional<power::ExitLatency> sample = trace.checked(*event, power::read_exit_latency(event->record()));
    if (!sample) continue;
    ExitLatencies& row = by_state[{sample->platform_state, sample->processor_state}];
    check_detail_rows(by_state.size());
    row.platform_state = sample->platform_state;
    row.processor_state = sample->processor_state;
    ++(sample->is_measured ? row.samples : row.invalid);
    if (!sample->is_measured) continue;
    row.return_ns.add(sample->return_ns);
    row.total_ns.add(sample->total_ns);
    row.longest_return = std::max(row.longest_return, sample->return_ns);
    row.longest_total = std::max(row.longest_total, sample->total_ns);
  }
  std::vector<ExitLatencies> rows;
  rows.reserve(by_state.size());
  for (const auto& [states, row] : by_state) rows.push_back(row);
  return rows;
}

}  // namespace etwlens::storage
