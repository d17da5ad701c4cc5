#pragma once

#include <optional>
#include <vector>

#include "decoder/cpu/schedule.h"
#include "decoder/cpu/system_call.h"
#include "storage/queries/cpu/switch_scan.h"

// What the scheduler's events mean, one fact at a time. Each next() gives nothing at the end.
namespace etwlens::storage {

// What a scan could not use.
struct SchedulerFlaws {
  uint64_t unreadable = 0;  // records that are cut short
  uint64_t gaps = 0;        // places where switches are missing
};

// The switches from a time on, with the events of some other types between them.
class SchedulerScan {
 public:
  // One of the two is set, and lasts until the next call.
  struct Step {
    const cpu::ContextSwitch* change = nullptr;
    const StoredEvent* event = nullptr;
  };

  SchedulerScan(TraceReader& reader, Nanos from, bool (*is_other)(const TypeInfo& type));

  std::optional<Step> next();
  // Of the latest event. Most of these name no thread, and are about the one that runs on their processor.
  uint32_t thread_of(const Event& event) const { return event.tid != kNoId ? event.tid : runs_.running_on(event.cpu); }

  void count_unreadable() { ++unreadable_; }
  SchedulerFlaws flaws() const { return {unreadable_ + switches_.unreadable(), runs_.gaps()}; }

 private:
  SwitchScan switches_;
  EventScan others_;
  cpu::RunTracker runs_;
  Step next_;
  Step given_;
  uint64_t unreadable_ = 0;
};

// The runs that overlap a range, whole, in no order.
class RunScan {
 public:
  RunScan(TraceReader& reader, TimeRange range);

  std::optional<cpu::Run> next();
  SchedulerFlaws flaws() const { return {switches_.unreadable(), gaps_}; }

 private:
  std::optional<cpu::Run> next_of_any_time();

  TimeRange range_;
  SwitchScan switches_;
  cpu::RunTracker tracker_;
  std::vector<bool> has_passed_range_;  // by processor
  size_t processors_left_;
  std::optional<std::vector<cpu::Run>> unfinished_;
  uint64_t gaps_ = 0;
};

// Every pause of the trace, in no order. There is no range, since a wait can begin long before one and gets its stack
// only when it ends.
class PauseScan {
 public:
  explicit PauseScan(TraceReader& reader);

  std::optional<cpu::Pause> next();
  SchedulerFlaws flaws() const { return scan_.flaws(); }

 private:
  void add_wake(const StoredEvent& event);
  std::vector<cpu::Pause> unfinished_pauses() const;

  TraceReader& reader_;
  SchedulerScan scan_;
  cpu::PauseTracker tracker_;
  std::optional<std::vector<cpu::Pause>> unfinished_;
};

// The system calls that were entered in a range, in no order.
class SystemCallScan {
 public:
  SystemCallScan(TraceReader& reader, TimeRange range);

  std::optional<cpu::SystemCall> next();
  SchedulerFlaws flaws() const { return scan_.flaws(); }
  // Those of the range that belong to an earlier call, or to a thread that is not known.
  uint64_t exits_without_entry() const { return exits_without_entry_; }

 private:
  std::optional<cpu::SystemCall> next_of_any_time();
  std::optional<cpu::SystemCall> add(const StoredEvent& event);

  TimeRange range_;
  SchedulerScan scan_;
  cpu::SystemCallTracker tracker_;
  uint64_t open_in_range_ = 0;
  uint64_t exits_without_entry_ = 0;
  std::optional<std::vector<cpu::SystemCall>> unfinished_;
};

bool is_thread_wake(const TypeInfo& type);
bool is_system_call(const TypeInfo& type);

}  // namespace etwlens::storage
