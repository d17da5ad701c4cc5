#pragma once

#include <optional>
#include <vector>

#include "storage/queries/cpu/owner.h"
#include "storage/queries/cpu/scheduler_scans.h"

// What context switches and ReadyThread events tell about a range. Times are cut off at its edges.
namespace etwlens::storage {

// The length of the part of `time` that lies in the range, or nothing if none does.
std::optional<uint64_t> time_within(TimeRange time, TimeRange range);
// The paused thread, unless the filter leaves it out. A pause is on the processor on which it ends.
std::optional<CpuOwner> chosen_owner(const TraceIndex& index, const cpu::Pause& pause, const EventFilter& filter);

struct CpuDurations {
  uint64_t count = 0;
  uint64_t total = 0;
  uint64_t longest = 0;
  Nanos longest_ts = 0;  // when that began

  void add(Nanos ts, uint64_t duration) {
    if (count++ == 0 || duration > longest) {
      longest = duration;
      longest_ts = ts;
    }
    total += duration;
  }
};

enum class ScheduleGroup : uint8_t { kProcess, kThread, kProcessor, kWaitReason };

// What parts the rows of a summary. Only the fields that do are set.
struct ScheduleKey {
  CpuOwner owner;
  std::optional<uint16_t> cpu;
  std::optional<uint8_t> wait_reason;

  static ScheduleKey of(ScheduleGroup group, const CpuOwner& thread, std::optional<uint16_t> processor,
                        std::optional<uint8_t> reason = std::nullopt);
  friend auto operator<=>(const ScheduleKey&, const ScheduleKey&) = default;
};

struct CpuTimes {
  struct Row {
    ScheduleKey key;
    CpuDurations runs;
  };

  uint64_t busy = 0;
  uint64_t idle = 0;
  uint64_t unknown = 0;  // before a processor's first switch, after the trace's last, and in gaps
  SchedulerFlaws flaws;
  std::vector<Row> rows;  // the busiest first; idle time is in none
};

CpuTimes cpu_times(TraceReader& reader, const EventFilter& filter, ScheduleGroup group);

struct CpuWaits {
  struct Row {
    ScheduleKey key;
    CpuDurations waits;
    CpuDurations ready;
    uint64_t preemptions = 0;
    uint64_t unfinished = 0;  // waits that the trace's end cut short
  };

  Row all;
  uint64_t without_wake = 0;  // finished waits whose time ready is not known, and is counted as waiting
  SchedulerFlaws flaws;
  std::vector<Row> rows;  // in no order
};

CpuWaits cpu_waits(TraceReader& reader, const EventFilter& filter, ScheduleGroup group);

struct CpuWakes {
  struct Row {
    CpuOwner waker;  // empty for a DPC
    bool by_dpc = false;
    CpuOwner woken;
    uint64_t count = 0;
    CpuDurations waits;  // that these wakes ended, whole, where their start is known
    CpuDurations ready;
  };

  SchedulerFlaws flaws;
  std::vector<Row> rows;  // the commonest first
};

// The wakes in the range. The filter chooses the woken.
CpuWakes cpu_wakes(TraceReader& reader, const EventFilter& filter, ScheduleGroup group);

}  // namespace etwlens::storage
