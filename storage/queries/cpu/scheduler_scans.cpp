#include "storage/queries/cpu/scheduler_scans.h"

#include <algorithm>

namespace etwlens::storage {
namespace {

template <typename Fact>
std::optional<Fact> take_last(std::vector<Fact>& facts) {
  if (facts.empty()) return std::nullopt;
  Fact last = facts.back();
  facts.pop_back();
  return last;
}

}  // namespace

bool is_thread_wake(const TypeInfo& type) {
  return cpu::is_wake(type.type);
}

bool is_system_call(const TypeInfo& type) {
  return cpu::is_system_call_entry(type.type) || cpu::is_system_call_exit(type.type);
}

SchedulerScan::SchedulerScan(TraceReader& reader, Nanos from, bool (*is_other)(const TypeInfo& type))
    : switches_(reader, {.from = from}),
      others_(reader, {.range = {.from = from}, .type = is_other}),
      next_{switches_.next(), others_.next()} {
  for (const cpu::ContextSwitch& change : switches_.last_before()) runs_.add(change);
}

std::optional<SchedulerScan::Step> SchedulerScan::next() {
  if (given_.change != nullptr) next_.change = switches_.next();
  if (given_.event != nullptr) next_.event = others_.next();
  given_ = next_;
  if (given_.change != nullptr && given_.event != nullptr) {
    if (EventPosition{given_.change->ts, given_.change->event_id} <
        EventPosition{given_.event->ts(), given_.event->id()}) {
      given_.event = nullptr;
    } else {
      given_.change = nullptr;
    }
  }
  if (given_.change != nullptr) runs_.add(*given_.change);
  return given_.change != nullptr || given_.event != nullptr ? std::optional(given_) : std::nullopt;
}

RunScan::RunScan(TraceReader& reader, TimeRange range)
    : range_(range),
      switches_(reader, {.from = range.from}),
      has_passed_range_(size_t{UINT16_MAX} + 1),
      processors_left_(reader.info().cpus != 0 ? reader.info().cpus : has_passed_range_.size()) {
  for (const cpu::ContextSwitch& change : switches_.last_before()) tracker_.add(change);
}

std::optional<cpu::Run> RunScan::next() {
  std::optional<cpu::Run> run = next_of_any_time();
  while (run && run->time.from >= range_.to) run = next_of_any_time();
  return run;
}

std::optional<cpu::Run> RunScan::next_of_any_time() {
  while (!unfinished_) {
    const cpu::ContextSwitch* const change = processors_left_ != 0 ? switches_.next() : nullptr;
    if (change == nullptr) {
      unfinished_ = tracker_.unfinished();
      break;
    }
    if (change->ts >= range_.to && !has_passed_range_[change->cpu]) {
      has_passed_range_[change->cpu] = true;
      --processors_left_;
    }
    const std::optional<cpu::Run> run = tracker_.add(*change);
    if (!run) continue;
    if (run->tid == kNoId && run->time.from < range_.to) ++gaps_;
    return run;
  }
  return take_last(*unfinished_);
}

PauseScan::PauseScan(TraceReader& reader) : reader_(reader), scan_(reader, TimeRange().from, is_thread_wake) {}

std::optional<cpu::Pause> PauseScan::next() {
  while (!unfinished_) {
    const std::optional<SchedulerScan::Step> step = scan_.next();
    if (!step) {
      unfinished_ = unfinished_pauses();
    } else if (step->event != nullptr) {
      add_wake(*step->event);
    } else if (std::optional<cpu::Pause> pause = tracker_.add(*step->change)) {
      return pause;
    }
  }
  return take_last(*unfinished_);
}

void PauseScan::add_wake(const StoredEvent& event) {
  const Event record = event.record();
  std::optional<cpu::Wake> wake = cpu::read_wake(record, event.ts());
  if (!wake) {
    scan_.count_unreadable();
    return;
  }
  wake->event_id = event.id();
  wake->waker_tid = scan_.thread_of(record);
  tracker_.add(*wake);
}

std::vector<cpu::Pause> PauseScan::unfinished_pauses() const {
  std::vector<cpu::Pause> pauses = tracker_.unfinished();
  // A thread that has ended does not wait on, even if its last switches were lost.
  std::erase_if(pauses, [this](const cpu::Pause& pause) {
    const Thread* const thread = reader_.index().threads.at(pause.tid, pause.first_known());
    return !pause.waiting() || (thread != nullptr && thread->end);
  });
  return pauses;
}

SystemCallScan::SystemCallScan(TraceReader& reader, TimeRange range)
    : range_(range), scan_(reader, range.from, is_system_call) {}

std::optional<cpu::SystemCall> SystemCallScan::next() {
  std::optional<cpu::SystemCall> call = next_of_any_time();
  while (call && call->ts >= range_.to) call = next_of_any_time();
  if (call) --open_in_range_;
  return call;
}

std::optional<cpu::SystemCall> SystemCallScan::next_of_any_time() {
  while (!unfinished_) {
    const std::optional<SchedulerScan::Step> step = scan_.next();
    if (!step ||
        (open_in_range_ == 0 && (step->event != nullptr ? step->event->ts() : step->change->ts) >= range_.to)) {
      unfinished_ = tracker_.unfinished();
    } else if (step->event != nullptr) {
      if (std::optional<cpu::SystemCall> call = add(*step->event)) return call;
    }
  }
  return take_last(*unfinished_);
}

std::optional<cpu::SystemCall> SystemCallScan::add(const StoredEvent& event) {
  const Event record = event.record();
  const uint32_t tid = scan_.thread_of(record);
  const bool is_in_range = event.ts() < range_.to;
  if (cpu::is_system_call_entry(record.type)) {
    if (const std::optional<uint64_t> routine = cpu::read_system_call_routine(record)) {
      if (is_in_range) ++open_in_range_;
      return tracker_.enter({event.ts(), event.id(), *routine, tid, event.cpu()});
    }
  } else if (const std::optional<uint32_t> status = cpu::read_system_call_status(record)) {
    std::optional<cpu::SystemCall> call = tracker_.leave(tid, event.ts(), *status);
    if (!call && is_in_range) ++exits_without_entry_;
    return call;
  }
  scan_.count_unreadable();
  return std::nullopt;
}

}  // namespace etwlens::storage
