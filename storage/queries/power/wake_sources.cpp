#include "storage/queries/power/wake_sources.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "storage/queries/interrupts/interrupt_scan.h"
#include "storage/queries/power/idle_scan.h"

namespace etwlens::storage {
namespace {

using power::WakeCause;

class WakeTally {
 public:
  explicit WakeTally(const TraceIndex& index) : index_(index) {}

  void add(const power::Wake& wake) {
    WakeSource source = source_of(wake);
    if (sources_.size() >= kMaxWakeSources && !sources_.contains(key_of(source))) source = {wake.cause};
    WakeSource& kept = sources_.try_emplace(key_of(source), source).first->second;
    ++kept.wakes;
    if (wake.slept) kept.slept.add(*wake.slept);
  }

  WakeSources result() const {
    WakeSources found;
    for (const auto& [key, source] : sources_) {
      found.wakes += source.wakes;
      found.sources.push_back(source);
    }
    std::ranges::stable_sort(found.sources, std::greater(), &WakeSource::wakes);
    return found;
  }

 private:
  using Key = std::tuple<WakeCause, std::optional<uint64_t>, uint32_t, const Module*, const Process*>;

  static Key key_of(const WakeSource& source) {
    return {source.cause, source.routine, source.tid, source.module, source.process};
  }

  WakeSource source_of(const power::Wake& wake) const {
    WakeSource source{.cause = wake.cause, .tid = wake.tid};
    if (wake.cause == WakeCause::kIsr || wake.cause == WakeCause::kDpc) {
      source.routine = wake.routine;
      source.module = index_.modules.at(nullptr, wake.routine, wake.ts);
    } else if (const Thread* const thread = wake.tid != kNoId ? index_.threads.at(wake.tid, wake.ts) : nullptr) {
      source.process = index_.process_of(*thread);
    }
    return source;
  }

  const TraceIndex& index_;
  std::map<Key, WakeSource> sources_;
};

// Of events with one time, a routine comes before a transition, and that before a switch.
void feed_in_order(PowerTrace& trace, power::WakeBlamer& blamer) {
  const TimeRange reach{trace.range().from - power::kWakeWindow, trace.range().to + power::kWakeWindow};
  IdleTransitionScan transitions(trace, reach.from);
  InterruptScan runs(trace.reader(), {.range = reach, .cpu = trace.only_cpu()}, trace.unknown_layouts());
  SwitchScan switches(trace.reader(), reach);
  transitions.earlier().for_each([&blamer](uint16_t /*cpu*/, const power::Transition& last) { blamer.add(last); });

  const StoredInterrupt* run = runs.next();
  const cpu::ContextSwitch* change = switches.next();
  const auto feed_until = [&](Nanos ts) {
    for (;;) {
      const bool switch_is_due = change != nullptr && change->ts < ts;
      if (run != nullptr && run->span.to <= (switch_is_due ? change->ts : ts)) {
        blamer.add(*run);
        run = runs.next();
      } else if (switch_is_due) {
        blamer.add(*change);
        change = switches.next();
      } else {
        return;
      }
    }
  };
  for (auto next = transitions.next(); next && next->ts < reach.to; next = transitions.next()) {
    feed_until(next->ts);
    blamer.add(*next);
  }
  feed_until(TimeRange().to);
}

}  // namespace

WakeSources find_wake_sources(PowerTrace& trace) {
  WakeTally tally(trace.reader().index());
  power::WakeBlamer blamer([&](const power::Wake& wake) {
    if (trace.range().contains(wake.ts)) tally.add(wake);
  });
  feed_in_order(trace, blamer);
  blamer.finish();
  return tally.result();
}

}  // namespace etwlens::storage
