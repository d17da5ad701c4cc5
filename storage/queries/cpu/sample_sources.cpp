#include "storage/queries/cpu/sample_sources.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "storage/queries/event_counts.h"
#include "storage/trace/event_scan.h"

namespace etwlens::storage {
namespace {

constexpr Nanos kNanosPerIntervalUnit = 100;

template <typename Take>
void for_each_sample_interval(TraceReader& reader, const Take& take) {
  EventScan scan(reader, {.type = [](const TypeInfo& type) { return cpu::is_sample_interval(type.type); }});
  while (const StoredEvent* const event = scan.next()) {
    const std::optional<cpu::SampleInterval> setting = cpu::read_sample_interval(event->record());
    if (setting && setting->interval != 0) take(event->ts(), *setting);
  }
}

}  // namespace

bool is_cpu_sample(const TypeInfo& type) {
  return cpu::is_timer_sample(type.type) || cpu::is_counter_sample(type.type);
}

bool is_cpu_timer_sample(const TypeInfo& type) {
  return cpu::is_timer_sample(type.type);
}

SamplePeriods::SamplePeriods(TraceReader& reader) {
  for_each_sample_interval(reader, [this](Nanos ts, const cpu::SampleInterval& setting) {
    if (setting.source == cpu::kTimerSource) changes_.emplace_back(ts, setting.interval * kNanosPerIntervalUnit);
  });
}

Nanos SamplePeriods::at(Nanos ts) const {
  if (changes_.empty()) return kUsualPeriod;
  const auto later = std::ranges::upper_bound(changes_, ts, {}, &std::pair<Nanos, Nanos>::first);
  return (later == changes_.begin() ? later : later - 1)->second;
}

std::vector<SampleSource> sample_sources(TraceReader& reader, TimeRange range) {
  std::map<uint32_t, SampleSource> by_number;
  for_each_sample_interval(reader, [&by_number](Nanos /*ts*/, const cpu::SampleInterval& setting) {
    by_number[setting.source].interval = setting.interval;
    if (!setting.name.empty()) by_number[setting.source].name = setting.name;
  });
  for (const NameCount& type : count_by_name(reader, {.range = range, .type = is_cpu_timer_sample})) {
    by_number[cpu::kTimerSource].samples += type.count;
  }
  EventScan scan(reader,
                 {.range = range, .type = [](const TypeInfo& type) { return cpu::is_counter_sample(type.type); }});
  while (const StoredEvent* const event = scan.next()) {
    if (const std::optional<cpu::Sample> sample = cpu::read_sample(event->record()))
      ++by_number[sample->source].samples;
  }

  std::vector<SampleSource> sources;
  sources.reserve(by_number.size());
  for (auto& [number, source] : by_number) {
    source.source = number;
    if (source.name.empty()) source.name = number == cpu::kTimerSource ? "Timer" : std::to_string(number);
    sources.push_back(std::move(source));
  }
  return sources;
}

uint32_t find_sample_source(TraceReader& reader, std::string_view name) {
  const std::optional<uint64_t> number = parse_unsigned(name);
  if (number && *number <= UINT16_MAX) return static_cast<uint32_t>(*number);
  if (equals_ignoring_case(name, "Timer")) return cpu::kTimerSource;
  for (const SampleSource& source : sample_sources(reader, {0, 0})) {
    if (equals_ignoring_case(name, source.name)) return source.source;
  }
  throw Error(ErrorCode::kNotFound, fmt::format("The trace names no counter \"{}\".", name),
              "Take a name or a source number from the trace's /cpu/counters.");
}

}  // namespace etwlens::storage
