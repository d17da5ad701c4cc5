#include "storage/queries/cpu/switch_scan.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace etwlens::storage {
namespace {

EventFilter full_switches_in(TimeRange range) {
  return {.range = range, .type = [](const TypeInfo& type) { return cpu::is_full_switch(type.type); }};
}

std::optional<cpu::ContextSwitch> full_switch_of(const StoredEvent& event) {
  std::optional<cpu::ContextSwitch> change = cpu::read_full_switch(event.record(), event.ts());
  if (change) change->event_id = event.id();
  return change;
}

}  // namespace

bool is_context_switch(const TypeInfo& type) {
  return cpu::is_full_switch(type.type) || cpu::is_compact_switch(type.type);
}

SwitchScan::SwitchScan(TraceReader& reader, TimeRange range)
    : reader_(reader), range_(range), full_scan_(reader, full_switches_in(range)) {
  open_compact_lanes();
  read_next_full();
}

std::vector<cpu::ContextSwitch> SwitchScan::last_before() const {
  std::map<uint16_t, cpu::ContextSwitch> by_cpu;
  const uint32_t cpus = reader_.info().cpus;
  EventScan earlier(reader_, full_switches_in({.to = range_.from}), Order::kDescending);
  for (const StoredEvent* event = nullptr;
       (cpus == 0 || by_cpu.size() < cpus) && (event = earlier.next()) != nullptr;) {
    if (by_cpu.contains(event->cpu())) continue;
    if (const std::optional<cpu::ContextSwitch> change = full_switch_of(*event)) by_cpu[change->cpu] = *change;
  }
  for (const cpu::ContextSwitch& change : compact_before_) {
    cpu::ContextSwitch& latest = by_cpu.try_emplace(change.cpu, change).first->second;
    if (change.ts > latest.ts) latest = change;
  }
  std::vector<cpu::ContextSwitch> changes;
  changes.reserve(by_cpu.size());
  for (const auto& [number, change] : by_cpu) changes.push_back(change);
  return changes;
}

const cpu::ContextSwitch* SwitchScan::next() {
  if (next_full_ && (lanes_.empty() || next_full_->ts <= lanes_.front().front().ts)) {
    current_ = *next_full_;
    read_next_full();
    return &current_;
  }
  if (lanes_.empty() || lanes_.front().front().ts >= range_.to) return nullptr;
  std::ranges::pop_heap(lanes_, is_later);
  current_ = lanes_.back().switches[lanes_.back().next_switch++];
  if (refill(lanes_.back())) {
    std::ranges::push_heap(lanes_, is_later);
  } else {
    lanes_.pop_back();
  }
  return &current_;
}

void SwitchScan::open_compact_lanes() {
  std::map<uint16_t, CompactLane> by_cpu;
  EventScan batches(reader_, {.type = [](const TypeInfo& type) { return cpu::is_compact_switch(type.type); }});
  while (const StoredEvent* const batch = batches.next()) {
    CompactLane& lane = by_cpu[batch->cpu()];
    // Of those written before the range, the last holds the switch that leads into it.
    if (batch->ts() < range_.from) lane.batches.clear();
    lane.batches.push_back({batch->ts(), batch->id()});
  }
  for (auto& [number, lane] : by_cpu) {
    std::optional<cpu::ContextSwitch> before;
    while (refill(lane) && lane.front().ts < range_.from) before = lane.switches[lane.next_switch++];
    if (before) compact_before_.push_back(*before);
    if (refill(lane)) lanes_.push_back(std::move(lane));
  }
  std::ranges::make_heap(lanes_, is_later);
}

// Reads on until the front switch knows its new thread, or nothing is left to tell it. False if the lane is empty.
bool SwitchScan::refill(CompactLane& lane) {
  while (lane.next_switch + 1 >= lane.switches.size() && lane.next_batch < lane.batches.size()) {
    reader_.progress().check();
    const StoredEvent batch = reader_.event(lane.batches[lane.next_batch++].id);
    std::vector<cpu::ContextSwitch> more =
        cpu::expand_compact_switches(batch.record(), batch.clock(), reader_.info().os_build);
    if (more.empty()) {
      ++unreadable_;
      continue;
    }
    for (cpu::ContextSwitch& change : more) change.event_id = batch.id();
    if (lane.next_switch < lane.switches.size()) {
      lane.switches.back().new_tid = more.front().old_tid;
      more.insert(more.begin(), lane.switches.back());
    }
    // Time must not run backward in the stream, whatever a batch claims.
    Nanos reached = lane.switches.empty() ? -kMaxNanos : lane.switches.back().ts;
    for (cpu::ContextSwitch& change : more) reached = change.ts = std::max(change.ts, reached);
    lane.switches = std::move(more);
    lane.next_switch = 0;
  }
  return lane.next_switch < lane.switches.size();
}

void SwitchScan::read_next_full() {
  next_full_.reset();
  while (const StoredEvent* const event = full_scan_.next()) {
    next_full_ = full_switch_of(*event);
    if (next_full_) return;
    ++unreadable_;
  }
}

bool SwitchScan::is_later(const CompactLane& left, const CompactLane& right) {
  return std::tie(left.front().ts, left.front().cpu) > std::tie(right.front().ts, right.front().cpu);
}

}  // namespace etwlens::storage
