#include "storage/queries/cpu/usage.h"

#include <algorithm>
#include <numeric>

#include "storage/queries/cpu/sample_sources.h"

namespace etwlens::storage {
namespace {

class UsageCounter {
 public:
  UsageCounter(TraceReader& reader, const EventFilter& filter, const Buckets& buckets, ScheduleGroup group)
      : reader_(reader), filter_(filter), buckets_(buckets), group_(group) {
    usage_.busy.resize(buckets.count());
  }

  void count_samples() {
    const SamplePeriods periods(reader_);
    const EventMatcher matcher(reader_.index(), {.range = buckets_.range(), .type = is_cpu_timer_sample});
    for (const ChunkSummary* const chunk : reader_.index().earliest_first) {
      if (!matcher.may_match(*chunk)) continue;
      reader_.progress().check();
      if (!count_from_summary(*chunk, matcher, periods)) count_from_headers(*chunk, matcher, periods);
    }
  }

  void count_runs() {
    RunScan scan(reader_, buckets_.range());
    while (const std::optional<cpu::Run> run = scan.next()) {
      if (run->tid == kNoId) continue;
      const CpuOwner owner = CpuOwner::at(reader_.index(), run->tid, run->time.from);
      buckets_.spread(run->time,
                      [&](size_t bucket, Nanos busy) { add(owner, run->cpu, bucket, static_cast<uint64_t>(busy)); });
    }
    usage_.flaws = scan.flaws();
  }

  CpuUsage finish() && {
    for (auto& [key, series] : series_) usage_.series.push_back(std::move(series));
    std::ranges::stable_sort(usage_.series, std::ranges::greater(), &CpuUsage::Series::total);
    return std::move(usage_);
  }

 private:
  // False, with nothing counted, if the summary does not decide it.
  bool count_from_summary(const ChunkSummary& chunk, const EventMatcher& matcher, const SamplePeriods& periods) {
    const bool is_plain =
        !filter_.cpu && group_ != ScheduleGroup::kProcessor && matcher.is_decided_by_type(chunk) &&
        buckets_.index_of(chunk.first_ts) == buckets_.index_of(chunk.last_ts) &&
        periods.at(chunk.first_ts) == periods.at(chunk.last_ts) &&
        std::ranges::all_of(chunk.types, [&](TypeCount held) { return matcher.accepts_type(held.type); });
    if (!is_plain) return false;
    owners_.clear();
    for (const Sighting& seen : chunk.subjects) {
      owners_.push_back(CpuOwner::at(reader_.index(), seen.subject.tid, seen.first_ts));
      if (owners_.back() != CpuOwner::at(reader_.index(), seen.subject.tid, chunk.last_ts)) return false;
    }
    const auto period = static_cast<uint64_t>(periods.at(chunk.first_ts));
    for (size_t index = 0; index < owners_.size(); ++index) {
      add(owners_[index], 0, buckets_.index_of(chunk.first_ts), chunk.subjects[index].count * period);
    }
    return true;
  }

  void count_from_headers(const ChunkSummary& chunk, const EventMatcher& matcher, const SamplePeriods& periods) {
    StoredEvent event(reader_, chunk, 0);
    for (auto [row, last] = rows_in(event.chunk_headers(), matcher.range()); row < last; ++row) {
      event.move_to(row);
      if (!matcher.matches(event) || event.tid() == cpu::kIdleTid) continue;
      add(CpuOwner::at(reader_.index(), event.tid(), event.ts()), event.cpu(), buckets_.index_of(event.ts()),
          static_cast<uint64_t>(periods.at(event.ts())));
    }
  }

  void add(const CpuOwner& owner, uint16_t processor, size_t bucket, uint64_t busy) {
    if (owner.is_idle() || !owner.passes(filter_) || filter_.cpu.value_or(processor) != processor) return;
    const ScheduleKey key = ScheduleKey::of(group_, owner, processor);
    CpuUsage::Series& series = series_[key];
    series.key = key;
    series.total += busy;
    series.busy.try_emplace(series.busy.end(), bucket)->second += busy;
    usage_.busy[bucket] += busy;
  }

  TraceReader& reader_;
  const EventFilter& filter_;
  const Buckets& buckets_;
  ScheduleGroup group_;
  CpuUsage usage_;
  std::map<ScheduleKey, CpuUsage::Series> series_;
  std::vector<CpuOwner> owners_;
};

}  // namespace

uint64_t CpuUsage::Series::in(size_t bucket) const {
  const auto found = busy.find(bucket);
  return found != busy.end() ? found->second : 0;
}

uint64_t CpuUsage::total() const {
  return std::accumulate(busy.begin(), busy.end(), uint64_t{0});
}

CpuUsage cpu_usage(TraceReader& reader, const EventFilter& filter, const Buckets& buckets, UsageEvidence evidence,
                   ScheduleGroup group) {
  UsageCounter counter(reader, filter, buckets, group);
  if (evidence == UsageEvidence::kSamples) {
    counter.count_samples();
  } else {
    counter.count_runs();
  }
  return std::move(counter).finish();
}

}  // namespace etwlens::storage
