#pragma once

#include <optional>
#include <vector>

#include "decoder/cpu/context_switch.h"
#include "storage/trace/event_scan.h"

namespace etwlens::storage {

// A full or a compact one.
bool is_context_switch(const TypeInfo& type);

// The context switches of a range, full and compact, in order of time. Lost or filtered events break a processor's
// chain: a switch's old thread is then not the new thread of the one before.
class SwitchScan {
 public:
  SwitchScan(TraceReader& reader, TimeRange range);

  // The last switch of each processor before the range, which tells what ran when the range began. By processor.
  std::vector<cpu::ContextSwitch> last_before() const;

  // Null at the end. The switch lasts until the next call.
  const cpu::ContextSwitch* next();

  // How many records so far were too short to read.
  uint64_t unreadable() const { return unreadable_; }

 private:
  // One processor's compact switches. A batch is written long after its first switch, so they cannot be read in the
  // order of their records.
  struct CompactLane {
    std::vector<EventPosition> batches;
    size_t next_batch = 0;
    std::vector<cpu::ContextSwitch> switches;
    size_t next_switch = 0;

    const cpu::ContextSwitch& front() const { return switches[next_switch]; }
  };

  void open_compact_lanes();
  bool refill(CompactLane& lane);
  void read_next_full();
  static bool is_later(const CompactLane& left, const CompactLane& right);

  TraceReader& reader_;
  TimeRange range_;
  EventScan full_scan_;
  std::optional<cpu::ContextSwitch> next_full_;
  std::vector<CompactLane> lanes_;  // a heap, with the next switch on top
  std::vector<cpu::ContextSwitch> compact_before_;
  cpu::ContextSwitch current_;
  uint64_t unreadable_ = 0;
};

}  // namespace etwlens::storage
