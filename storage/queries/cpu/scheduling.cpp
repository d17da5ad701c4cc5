#include "storage/queries/cpu/scheduling.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace etwlens::storage {
namespace {

uint64_t whole_length(TimeRange time) {
  return static_cast<uint64_t>(time.to) - static_cast<uint64_t>(time.from);
}

template <typename Key, typename Row>
std::vector<Row> rows_of_map(const std::map<Key, Row>& by_key) {
  std::vector<Row> rows;
  rows.reserve(by_key.size());
  for (const auto& [key, row] : by_key) rows.push_back(row);
  return rows;
}

// The parts of a pause that lie in a range.
struct PauseShare {
  PauseShare(const cpu::Pause& pause, TimeRange range)
      : waiting(cut(pause.waiting(), range)),
        ready(cut(pause.ready(), range)),
        is_preemption(pause.left && !pause.wait_reason),
        is_finished(pause.resumed || pause.wake) {}

  static std::optional<TimeRange> cut(std::optional<TimeRange> time, TimeRange range) {
    return time && time_within(*time, range) ? std::optional(time->within(range)) : std::nullopt;
  }

  void add_to(CpuWaits::Row& row) const {
    if (waiting) row.waits.add(waiting->from, whole_length(*waiting));
    if (waiting && !is_finished) ++row.unfinished;
    if (ready) row.ready.add(ready->from, whole_length(*ready));
    if (is_preemption) ++row.preemptions;
  }

  std::optional<TimeRange> waiting;
  std::optional<TimeRange> ready;
  bool is_preemption;
  bool is_finished;
};

}  // namespace

std::optional<uint64_t> time_within(TimeRange time, TimeRange range) {
  const uint64_t length = whole_length(time.within(range));
  return length != 0 || range.contains(time.from) ? std::optional(length) : std::nullopt;
}

std::optional<CpuOwner> chosen_owner(const TraceIndex& index, const cpu::Pause& pause, const EventFilter& filter) {
  if (filter.cpu && (!pause.resumed || pause.resumed->cpu != *filter.cpu)) return std::nullopt;
  const CpuOwner owner = CpuOwner::at(index, pause.tid, pause.first_known());
  return !owner.is_idle() && owner.passes(filter) ? std::optional(owner) : std::nullopt;
}

ScheduleKey ScheduleKey::of(ScheduleGroup group, const CpuOwner& thread, std::optional<uint16_t> processor,
                            std::optional<uint8_t> reason) {
  switch (group) {
    case ScheduleGroup::kProcess: return {.owner = thread.whole_process()};
    case ScheduleGroup::kThread: return {.owner = thread};
    case ScheduleGroup::kProcessor: return {.cpu = processor};
    default: return {.wait_reason = reason};
  }
}

CpuTimes cpu_times(TraceReader& reader, const EventFilter& filter, ScheduleGroup group) {
  CpuTimes times;
  std::map<ScheduleKey, CpuTimes::Row> rows;
  uint64_t known = 0;
  uint64_t processors = filter.cpu ? 1 : reader.info().cpus;
  RunScan scan(reader, filter.range);
  while (const std::optional<cpu::Run> run = scan.next()) {
    if (!filter.cpu) processors = std::max(processors, run->cpu + uint64_t{1});
    const std::optional<uint64_t> length = time_within(run->time, filter.range);
    if (!length || run->tid == kNoId || filter.cpu.value_or(run->cpu) != run->cpu) continue;
    known += *length;
    const CpuOwner owner = CpuOwner::at(reader.index(), run->tid, run->time.from);
    if (owner.is_idle()) {
      times.idle += *length;
    } else if (owner.passes(filter)) {
      times.busy += *length;
      const ScheduleKey key = ScheduleKey::of(group, owner, run->cpu);
      CpuTimes::Row& row = rows.try_emplace(key, CpuTimes::Row{key}).first->second;
      row.runs.add(std::max(run->time.from, filter.range.from), *length);
    }
  }
  times.unknown = processors * whole_length(filter.range.within(reader.info().span())) - known;
  times.flaws = scan.flaws();
  times.rows = rows_of_map(rows);
  std::ranges::stable_sort(times.rows, std::ranges::greater(), [](const CpuTimes::Row& row) { return row.runs.total; });
  return times;
}

CpuWaits cpu_waits(TraceReader& reader, const EventFilter& filter, ScheduleGroup group) {
  CpuWaits waits;
  std::map<ScheduleKey, CpuWaits::Row> rows;
  PauseScan scan(reader);
  while (const std::optional<cpu::Pause> pause = scan.next()) {
    const PauseShare share(*pause, filter.range);
    if (!share.waiting && !share.ready) continue;
    const std::optional<CpuOwner> owner = chosen_owner(reader.index(), *pause, filter);
    if (!owner) continue;
    const ScheduleKey key = ScheduleKey::of(group, *owner, std::nullopt, pause->wait_reason);
    share.add_to(rows.try_emplace(key, CpuWaits::Row{key}).first->second);
    share.add_to(waits.all);
    if (share.waiting && pause->resumed && !pause->wake) ++waits.without_wake;
  }
  waits.flaws = scan.flaws();
  waits.rows = rows_of_map(rows);
  return waits;
}

CpuWakes cpu_wakes(TraceReader& reader, const EventFilter& filter, ScheduleGroup group) {
  std::map<std::tuple<CpuOwner, bool, CpuOwner>, CpuWakes::Row> rows;
  PauseScan scan(reader);
  while (const std::optional<cpu::Pause> pause = scan.next()) {
    if (!pause->wake || !filter.range.contains(pause->wake->ts)) continue;
    const std::optional<CpuOwner> owner = chosen_owner(reader.index(), *pause, filter);
    if (!owner) continue;
    const cpu::Wake& wake = *pause->wake;
    const CpuOwner running = CpuOwner::at(reader.index(), wake.waker_tid, wake.ts);
    const CpuOwner waker = wake.by_dpc ? CpuOwner() : ScheduleKey::of(group, running, wake.cpu).owner;
    const CpuOwner woken = ScheduleKey::of(group, *owner, wake.cpu).owner;
    CpuWakes::Row& row =
        rows.try_emplace({waker, wake.by_dpc, woken}, CpuWakes::Row{waker, wake.by_dpc, woken}).first->second;
    ++row.count;
    if (const std::optional<TimeRange> time = pause->waiting()) row.waits.add(time->from, whole_length(*time));
    if (const std::optional<TimeRange> time = pause->ready()) row.ready.add(time->from, whole_length(*time));
  }
  CpuWakes wakes{scan.flaws(), rows_of_map(rows)};
  std::ranges::stable_sort(wakes.rows, std::ranges::greater(), &CpuWakes::Row::count);
  return wakes;
}

}  // namespace etwlens::storage
