#include "decoder/cpu/schedule.h"

#include <algorithm>
#include <utility>

#include "decoder/events/kernel_names.h"

namespace etwlens::cpu {
namespace {

struct WakePayload {
  uint32_t tid;
  int8_t adjust_reason;
  int8_t adjust_increment;
  uint8_t flags;
  uint8_t spare;
};

constexpr uint8_t kWokenByDpc = 1;
constexpr uint8_t kWaitTerminated = 22;

bool ends_thread(const ContextSwitch& change) {
  return change.old_state == ThreadState::kTerminated || change.wait_reason == kWaitTerminated;
}

}  // namespace

std::optional<Run> RunTracker::add(const ContextSwitch& change) {
  last_switch_ = std::max(last_switch_, change.ts);
  if (change.cpu >= open_.size()) open_.resize(change.cpu + size_t{1});
  std::optional<Run> ended = std::exchange(open_[change.cpu], Run{{change.ts, change.ts}, change.new_tid, change.cpu});
  if (!ended) return ended;
  ended->time.to = change.ts;
  if (ended->tid != change.old_tid) {
    ended->tid = kNoId;
    ++gaps_;
  }
  return ended;
}

std::vector<Run> RunTracker::unfinished() const {
  std::vector<Run> runs;
  for (const std::optional<Run>& run : open_) {
    if (run) runs.push_back({{run->time.from, last_switch_}, run->tid, run->cpu});
  }
  return runs;
}

bool is_wake(const EventType& type) {
  return events::hook_of(type) == events::hooks::kReadyThread;
}

std::optional<Wake> read_wake(const Event& event, Nanos ts) {
  if (event.payload.size() < sizeof(WakePayload)) return std::nullopt;
  const auto payload = load<WakePayload>(event.payload.data());
  return Wake{.ts = ts,
              .tid = payload.tid,
              .waker_tid = event.tid,
              .cpu = event.cpu,
              .by_dpc = (payload.flags & kWokenByDpc) != 0};
}

std::optional<TimeRange> Pause::waiting() const {
  if (!left || !wait_reason) return std::nullopt;
  return TimeRange{*left, wake ? wake->ts : until};
}

std::optional<TimeRange> Pause::ready() const {
  // A ready thread runs soon, so without that switch it is the record that has ended, not the thread that starves.
  if (!resumed || (wait_reason && !wake)) return std::nullopt;
  return TimeRange{wake ? wake->ts : first_known(), until};
}

std::optional<Pause> PauseTracker::add(const ContextSwitch& change) {
  last_switch_ = change.ts;
  if (change.old_tid != kIdleTid) {
    std::optional<Pause>& begun = open_[change.old_tid];
    begun = Pause{.tid = change.old_tid, .left = change.ts, .wait_reason = change.wait_reason};
    if (ends_thread(change)) begun.reset();
  }
  const auto found = open_.find(change.new_tid);
  if (found == open_.end() || !found->second) return std::nullopt;
  found->second->resumed = change;
  found->second->until = change.ts;
  return std::exchange(found->second, std::nullopt);
}

void PauseTracker::add(const Wake& wake) {
  if (wake.tid == kIdleTid || wake.tid == kNoId) return;
  std::optional<Pause>& pause = open_[wake.tid];
  if (!pause) {
    pause = Pause{.tid = wake.tid, .wake = wake};
  } else if (pause->wait_reason && !pause->wake) {
    // A thread whose stack was swapped out is made ready twice; the first time is what it waited for.
    pause->wake = wake;
  }
}

std::vector<Pause> PauseTracker::unfinished() const {
  std::vector<Pause> pauses;
  for (const auto& [tid, pause] : open_) {
    if (!pause) continue;
    pauses.push_back(*pause);
    pauses.back().until = std::max(last_switch_, pause->wake ? pause->wake->ts : pause->first_known());
  }
  std::ranges::sort(pauses, {}, &Pause::tid);
  return pauses;
}

}  // namespace etwlens::cpu
