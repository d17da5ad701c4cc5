#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "storage/trace/stored_event.h"

namespace etwlens::storage {

// Every part that is set must hold.
struct EventFilter {
  TimeRange range;
  std::optional<uint32_t> pid;
  std::optional<ProcessId> process;
  std::optional<uint32_t> tid;
  std::optional<uint16_t> cpu;
  std::function<bool(const TypeInfo&)> type;
};

// A filter made ready for one trace. It rules out whole chunks by their summaries.
class EventMatcher {
 public:
  EventMatcher(const TraceIndex& index, EventFilter filter);

  const TimeRange& range() const { return filter_.range; }
  bool accepts_type(TypeId type) const { return accepted_types_.empty() || accepted_types_[type] != 0; }

  bool may_match(const ChunkSummary& chunk) const;
  // Whether each event of an accepted type matches, so that the summary's counts are the answer.
  bool is_decided_by_type(const ChunkSummary& chunk) const;
  // The event lies in range().
  bool matches(const StoredEvent& event) const {
    return accepts_type(event.type_id()) && (!filter_.cpu || event.cpu() == *filter_.cpu) &&
           (!filter_.tid || event.tid() == *filter_.tid) && (!filter_.pid || event.pid() == *filter_.pid);
  }

 private:
  bool may_match(Subject subject) const;

  EventFilter filter_;
  std::vector<uint8_t> accepted_types_;
  std::vector<uint32_t> tids_of_pid_;
};

}  // namespace etwlens::storage
