#include "storage/queries/cpu/questions.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/nt_status.h"
#include "decoder/base/units.h"
#include "storage/queries/cpu/sample_sources.h"
#include "storage/queries/cpu/system_calls.h"
#include "storage/queries/cpu/usage.h"
#include "storage/queries/evidence.h"
#include "storage/symbols/symbolizer.h"

namespace etwlens::storage {
namespace {

constexpr size_t kFindingBuckets = 100;
// Fewer samples of one processor in a bucket would tell of chance.
constexpr Nanos kSamplesPerFindingBucket = 10;
constexpr double kSaturatedShare = 0.9;  // of the machine
constexpr double kHotShare = 0.7;        // of one processor
constexpr Nanos kNotableStretch = kNanosPerSecond;
// Longer than a desktop's time slice, so the thread stood behind more than one other.
constexpr uint64_t kLongReadyTime = 50'000'000;
constexpr uint64_t kNotableFailures = 10;

// The longest run of buckets in each of which at least that many processors were busy.
template <typename BusyIn>
TimeRange longest_busy_stretch(const Buckets& buckets, double processors, const BusyIn& busy_in) {
  TimeRange longest{0, 0};
  Nanos began = buckets.range().from;
  for (size_t bucket = 0; bucket < buckets.count(); ++bucket) {
    const TimeRange span = buckets.span(bucket);
    if (static_cast<double>(busy_in(bucket)) < processors * static_cast<double>(span.to - span.from)) {
      began = span.to;
    } else if (span.to - began > longest.to - longest.from) {
      longest = {began, span.to};
    }
  }
  return longest;
}

std::optional<Finding> find_saturation(const TraceReader& reader, const Buckets& buckets, const CpuUsage& usage) {
  const TimeRange stretch = longest_busy_stretch(buckets, kSaturatedShare * reader.info().cpus,
                                                 [&usage](size_t bucket) { return usage.busy[bucket]; });
  if (reader.info().cpus == 0 || stretch.to - stretch.from < kNotableStretch) return std::nullopt;
  return Finding{Severity::kWarning, "cpu_saturated",
                 fmt::format("The processors were at least {:.0f} % busy for {}.", 100 * kSaturatedShare,
                             readable_duration(stretch.to - stretch.from)),
                 stretch, evidence_route(reader, "cpu/top?", stretch)};
}

std::optional<Finding> find_hot_process(const TraceReader& reader, const Buckets& buckets, const CpuUsage& usage) {
  TimeRange longest{0, kNotableStretch - 1};
  const CpuOwner* hottest = nullptr;
  for (const CpuUsage::Series& series : usage.series) {
    const TimeRange stretch =
        longest_busy_stretch(buckets, kHotShare, [&series](size_t bucket) { return series.in(bucket); });
    if (stretch.to - stretch.from <= longest.to - longest.from) continue;
    longest = stretch;
    hottest = &series.key.owner;
  }
  if (hottest == nullptr) return std::nullopt;
  return Finding{Severity::kNote, "hot_process",
                 fmt::format("{} used at least {:.0f} % of a processor for {} on end.", hottest->name(),
                             100 * kHotShare, readable_duration(longest.to - longest.from)),
                 longest, evidence_route(reader, "cpu/tree?", longest, hottest->process)};
}

Finding busiest_process_finding(const TraceReader& reader, TimeRange range, const CpuUsage& usage) {
  const CpuUsage::Series& busiest = usage.series.front();
  return {.kind = "busiest_process",
          .text = fmt::format("{} used the most processor time: about {}, {:.0f} % of all that was used.",
                              busiest.key.owner.name(), readable_duration(static_cast<Nanos>(busiest.total)),
                              100 * static_cast<double>(busiest.total) / static_cast<double>(usage.total())),
          .route = evidence_route(reader, "cpu/top?group=function&", range, busiest.key.owner.process)};
}

std::vector<Finding> find_in_samples(TraceReader& reader, TimeRange range) {
  range = range.within(reader.info().span());
  const Nanos periods = (range.to - range.from) / SamplePeriods(reader).at(range.from);
  const Buckets buckets(range, std::min(kFindingBuckets, static_cast<size_t>(periods / kSamplesPerFindingBucket)));
  const CpuUsage usage = cpu_usage(reader, {}, buckets, UsageEvidence::kSamples, ScheduleGroup::kProcess);
  std::vector<Finding> findings;
  if (usage.total() == 0) return findings;
  if (std::optional<Finding> found = find_saturation(reader, buckets, usage)) findings.push_back(std::move(*found));
  if (std::optional<Finding> found = find_hot_process(reader, buckets, usage)) findings.push_back(std::move(*found));
  findings.push_back(busiest_process_finding(reader, range, usage));
  return findings;
}

std::vector<Finding> find_long_ready_time(TraceReader& reader, TimeRange range) {
  const CpuWaits waits = cpu_waits(reader, {.range = range}, ScheduleGroup::kThread);
  // Where switches are missing, a thread may have run unseen.
  if (waits.all.ready.longest < kLongReadyTime || waits.flaws.gaps != 0) return {};
  const CpuWaits::Row worst =
      std::ranges::max(waits.rows, {}, [](const CpuWaits::Row& row) { return row.ready.longest; });
  const TimeRange when{worst.ready.longest_ts, worst.ready.longest_ts + static_cast<Nanos>(worst.ready.longest)};
  return {{Severity::kWarning, "long_ready_time",
           fmt::format("{} was ready to run for {} before it got a processor.", worst.key.owner.name(),
                       readable_duration(when.to - when.from)),
           when, evidence_route(reader, "cpu/time?group=thread&", when)}};
}

std::vector<Finding> find_failing_system_call(TraceReader& reader, TimeRange range) {
  range = range.within(reader.info().span());
  const SystemCalls calls = count_system_calls(reader, {.range = range}, {.by_process = true});
  const auto worst = std::ranges::max_element(calls.rows, {}, &SystemCalls::Row::failures);
  if (worst == calls.rows.end() || worst->failures < kNotableFailures) return {};
  const SystemCalls::Key& key = worst->key;
  const uint32_t status = key.status.value();
  const std::string routine = reader.symbols().frame(key.module, key.routine.value()).symbol();
  const std::string_view name = nt_status_name(status);
  return {{.kind = "failing_system_call",
           .text = fmt::format("{} failed {} times with {} in {}.", routine.empty() ? "A system call" : routine,
                               worst->failures, name.empty() ? fmt::format("status {:#x}", status) : std::string(name),
                               key.process.name()),
           .route = evidence_route(reader, "cpu/system-calls?", range, key.process.process)}};
}

}  // namespace

const Question kCpuSamplesQuestion = {"cpu_samples",  "Where does processor time go?", "cpu/top", "cpu", is_cpu_sample,
                                      find_in_samples};
const Question kCpuTimeQuestion = {"cpu_time", "Exactly how long did each thread run?", "cpu/time", "context_switches",
                                   is_context_switch};
const Question kThreadWaitsQuestion = {"thread_waits",    "What do threads wait for, and for how long?",
                                       "cpu/waits",       "context_switches",
                                       is_context_switch, find_long_ready_time};
const Question kThreadWakesQuestion = {"thread_wakes", "Who wakes whom?", "cpu/wakes", "context_switches,scheduler",
                                       is_thread_wake};
const Question kSystemCallsQuestion = {"system_calls",     "Which system calls are made, and which fail?",
                                       "cpu/system-calls", "system_calls",
                                       is_system_call,     find_failing_system_call};

}  // namespace etwlens::storage
