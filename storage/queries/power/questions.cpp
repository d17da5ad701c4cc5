#include "storage/queries/power/questions.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "decoder/base/units.h"
#include "decoder/events/providers.h"
#include "decoder/power/reports.h"
#include "storage/queries/power/idle_scan.h"
#include "storage/queries/power/level_replay.h"
#include "storage/queries/power/wake_sources.h"
#include "storage/symbols/symbolizer.h"

namespace etwlens::storage {
namespace {

using power::Gauge;
using power::Id;

// Most processors are asleep when a trace ends. One is overdue if it has slept this long, and this many times longer
// than Windows expected.
constexpr Nanos kOverdueSleep = 500'000'000;
constexpr Nanos kOverdueFactor = 10;
constexpr size_t kMostProcessorsNamed = 8;
constexpr uint64_t kUncappedPercent = 100;

bool tells_of_idling(const TypeInfo& type) {
  return power::is_transition(type.type) || is(type.type, power::Opcode::kTargetChange) || is_context_switch(type) ||
         power::gauges_of(type.type, type.name, {}).test(index_of(Gauge::kDeepIdle));
}

bool tells_of_speed(const TypeInfo& type) {
  return is(type.type, power::Opcode::kSpeedChange) || is(type.type, Id::kParkingStats) ||
         (type.type.provider == providers::kProcessorPower &&
          power::gauges_of(type.type, type.name, {.delivered_from_utility = true}).any());
}

// "Processor 3", "Processors 1, 2", or "20 processors".
std::string processors_text(const std::vector<uint16_t>& cpus) {
  if (cpus.size() > kMostProcessorsNamed) return fmt::format("{} processors", cpus.size());
  std::string text = cpus.size() == 1 ? "Processor" : "Processors";
  for (const uint16_t& cpu : cpus) text += fmt::format("{} {}", &cpu == cpus.data() ? "" : ",", cpu);
  return text;
}

std::string power_route(const PowerTrace& trace, std::string_view below) {
  return fmt::format("/traces/{}/power{}", trace.reader().info().id, below);
}

// The trace itself may end much later, after a long rundown.
Nanos last_sign_of_life(PowerTrace& trace) {
  EventScan scan = trace.scan(
      {},
      [](const TypeInfo& type) {
        return power::is_transition(type.type) || is_context_switch(type) || interrupts::variety_of(type.type);
      },
      Order::kDescending);
  const StoredEvent* const last = scan.next();
  return last != nullptr ? last->ts() : 0;
}

std::optional<Finding> find_overdue_sleepers(PowerTrace& trace) {
  const Nanos end = last_sign_of_life(trace);
  std::vector<uint16_t> cpus;
  TimeRange entries{end, trace.reader().info().first_ts};
  last_idle_entries(trace).for_each([&](uint16_t cpu, const power::Transition& entry) {
    const std::optional<Nanos> expected = entry.forecast ? entry.forecast->duration : std::nullopt;
    if (!expected || entry.ts >= trace.range().to) return;
    if (end - entry.ts < std::max(kOverdueSleep, *expected * kOverdueFactor)) return;
    cpus.push_back(cpu);
    entries = {std::min(entries.from, entry.ts), std::max(entries.to, entry.ts)};
  });
  if (cpus.empty()) return std::nullopt;
  const TimeRange asleep{entries.from, trace.reader().info().span().to};
  const bool may_be_lost = !trace.reader().info().losses_in(asleep).empty();
  return Finding{Severity::kWarning, "never_woke",
                 fmt::format("{} went idle and never woke in the last {}, far longer than Windows expected{}.",
                             processors_text(cpus), readable_duration(end - entries.to),
                             may_be_lost ? "; but events were lost" : ""),
                 asleep, power_route(trace, "")};
}

std::string wake_source_text(TraceReader& reader, const WakeSource& source) {
  if (source.routine) {
    const std::string name = reader.symbols().frame(source.module, *source.routine).qualified_function();
    return fmt::format("the {} {}", source.cause == power::WakeCause::kIsr ? "ISR" : "DPC",
                       name.empty() ? hex_address(*source.routine) : name);
  }
  if (source.process == nullptr || source.process->name.empty()) return fmt::format("thread {}", source.tid);
  return fmt::format("thread {} of {}", source.tid, source.process->name);
}

std::optional<Finding> find_main_waker(PowerTrace& trace) {
  const WakeSources found = find_wake_sources(trace);
  if (found.wakes == 0) return std::nullopt;
  const auto named = std::ranges::find_if(
      found.sources, [](const WakeSource& source) { return source.routine || source.tid != kNoId; });
  const double seconds = static_cast<double>(trace.range().to - trace.range().from) / kNanosPerSecond;
  const std::string cause =
      named == found.sources.end()
          ? "; to learn what for, also record dpc, interrupts and context_switches"
          : fmt::format(", most often for {} ({:.0f}%)", wake_source_text(trace.reader(), *named),
                        100 * static_cast<double>(named->wakes) / static_cast<double>(found.wakes));
  return Finding{.kind = "wakes",
                 .text = fmt::format("The processors woke {:.1f} times a second{}.",
                                     static_cast<double>(found.wakes) / seconds, cause),
                 .route = power_route(trace, "/wakes")};
}

std::vector<Finding> find_in_idling(TraceReader& reader, TimeRange range) {
  PowerTrace trace(reader, range);
  std::vector<Finding> findings;
  for (const std::optional<Finding>& finding : {find_overdue_sleepers(trace), find_main_waker(trace)}) {
    if (finding) findings.push_back(*finding);
  }
  return findings;
}

std::optional<Finding> find_cap(PowerTrace& trace, Gauge gauge) {
  power::ByProcessor<Nanos> capped_time;
  uint64_t lowest = kUncappedPercent;
  TimeRange when{trace.range().to, trace.range().from};
  replay_power_levels(trace, power::set_of({gauge}), [&](const power::Level& level, TimeRange span) {
    if (level.value >= kUncappedPercent || level.value == 0) return;  // 0 is a processor without such a cap
    capped_time[level.cpu] += span.to - span.from;
    lowest = std::min(lowest, level.value);
    when = {std::min(when.from, span.from), std::max(when.to, span.to)};
  });
  std::vector<uint16_t> cpus;
  Nanos longest = 0;
  capped_time.for_each([&](uint16_t cpu, Nanos time) {
    cpus.push_back(cpu);
    longest = std::max(longest, time);
  });
  if (cpus.empty()) return std::nullopt;
  const bool is_thermal = gauge == Gauge::kThermalCap;
  return Finding{
      Severity::kWarning, is_thermal ? "thermal_cap" : "firmware_cap",
      fmt::format("{} ran throttled by {} for up to {}, to as little as {}% of full performance.",
                  processors_text(cpus), is_thermal ? "heat" : "the firmware", readable_duration(longest), lowest),
      when, power_route(trace, "/timeline?metric=performance")};
}

std::vector<Finding> find_in_speed(TraceReader& reader, TimeRange range) {
  PowerTrace trace(reader, range);
  std::vector<Finding> findings;
  for (const Gauge gauge : {Gauge::kThermalCap, Gauge::kBiosCap}) {
    if (std::optional<Finding> finding = find_cap(trace, gauge)) findings.push_back(std::move(*finding));
  }
  return findings;
}

}  // namespace

const Question kIdleQuestion{.name = "idle_states",
                             .text = "How deeply do the processors sleep, and what wakes them?",
                             .route = "power",
                             .source = "power",
                             .is_evidence = tells_of_idling,
                             .find = find_in_idling};

const Question kSpeedQuestion{.name = "processor_speed",
                              .text = "How fast do the processors run?",
                              .route = "power",
                              .source = "power",
                              .is_evidence = tells_of_speed,
                              .find = find_in_speed};

const Question kPowerQuestion{
    .text = "Why are the processors not asleep, or not at speed?",
    .source = "power",
    .is_evidence = [](const TypeInfo& type) { return tells_of_idling(type) || tells_of_speed(type); }};

const Question kIdleSelectionQuestion{
    .text = "Why were deeper idle states refused?", .source = "power", .is_evidence = [](const TypeInfo& type) {
      return power::is_selection(type.type);
    }};

const Question kExitLatencyQuestion{
    .text = "How long does the platform take to wake?", .source = "power", .is_evidence = [](const TypeInfo& type) {
      return is(type.type, power::Opcode::kExitLatency);
    }};

const Question kCStateQuestion{
    .text = "Which C-states does the firmware offer?", .source = "power", .is_evidence = [](const TypeInfo& type) {
      return power::is_any(type.type, {Id::kCStates, Id::kCStatesHv});
    }};

const Question kQosQuestion{.text = "What performance does each class of thread ask for?",
                            .source = "power",
                            .is_evidence = [](const TypeInfo& type) {
                              return power::is_any(type.type, {Id::kQosSelection, Id::kQosRundown});
                            }};

}  // namespace etwlens::storage
