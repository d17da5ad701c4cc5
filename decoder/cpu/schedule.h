#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "decoder/cpu/context_switch.h"

// What threads did between context switches. Both trackers take their events in order of time. What is unfinished ends
// with the last switch of any processor, since a trace goes on for seconds after that, through its rundown.
namespace etwlens::cpu {

// One stay of a thread on a processor.
struct Run {
  TimeRange time;
  uint32_t tid = kNoId;  // kNoId if missing switches hide who ran
  uint16_t cpu = 0;
};

class RunTracker {
 public:
  // Gives the run that the switch ends, unless it is its processor's first.
  std::optional<Run> add(const ContextSwitch& change);
  std::vector<Run> unfinished() const;

  // kNoId before the processor's first switch.
  uint32_t running_on(uint16_t cpu) const { return cpu < open_.size() && open_[cpu] ? open_[cpu]->tid : kNoId; }
  // How often a switch's old thread was not the one that had been switched in.
  uint64_t gaps() const { return gaps_; }

 private:
  std::vector<std::optional<Run>> open_;  // by processor
  Nanos last_switch_ = -kMaxNanos;
  uint64_t gaps_ = 0;
};

// A ReadyThread event: the end of a wait.
struct Wake {
  Nanos ts = 0;
  int64_t event_id = 0;
  uint32_t tid = 0;
  uint32_t waker_tid = kNoId;  // the thread that ran, which a DPC only borrowed
  uint16_t cpu = 0;
  bool by_dpc = false;
};

bool is_wake(const EventType& type);
// Nothing if the payload is cut short.
std::optional<Wake> read_wake(const Event& event, Nanos ts);

// A thread's time off the processors. It waits until it is woken and is then ready; if preempted, it is ready at once.
struct Pause {
  uint32_t tid = 0;
  std::optional<Nanos> left;  // nothing if that was before the trace, or the thread is new
  std::optional<uint8_t> wait_reason;
  std::optional<Wake> wake;
  std::optional<ContextSwitch> resumed;  // nothing if the trace ends first. Its stack shows where the thread paused
  Nanos until = 0;

  Nanos first_known() const { return left ? *left : wake.value().ts; }
  // Without a wake, this includes the time ready.
  std::optional<TimeRange> waiting() const;
  std::optional<TimeRange> ready() const;
};

class PauseTracker {
 public:
  // Gives the pause that the switch ends, if anything is known of it.
  std::optional<Pause> add(const ContextSwitch& change);
  void add(const Wake& wake);
  // By thread.
  std::vector<Pause> unfinished() const;

 private:
  std::unordered_map<uint32_t, std::optional<Pause>> open_;  // an entry stays, which saves an allocation a switch
  Nanos last_switch_ = -kMaxNanos;
};

}  // namespace etwlens::cpu
