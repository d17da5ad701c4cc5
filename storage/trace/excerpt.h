#pragma once

#include <functional>
#include <vector>

#include "decoder/events/state_records.h"
#include "storage/trace/trace_reader.h"

// A part of a trace that stands alone. Events keep their `ts`, and all of them lie in the range:
//  - schemas and the records that describe the machine are moved to its nearer edge;
//  - a stack that came late is moved to its end, and a stack key is replaced by its frames;
//  - processes, threads and modules come as state records too, with their true times, as their events may have expired.
namespace etwlens::storage {

struct Excerpt {
  TimeRange range;
  // Empty for all. Context switches, and events about no process or the idle one, stay in any case.
  std::vector<ProcessId> processes;
  // Sees each record on its way, and returns whether it stays. Bytes that it points the record at must last until its
  // next call. `source` is the event that the record was made from.
  std::function<bool(Event& record, const StoredEvent& source)> edit_event;
  std::function<void(events::StateRecord&)> edit_state;
};

class ExcerptSink {
 public:
  virtual ~ExcerptSink() = default;

  // `clock` stands in for Event::clock.
  virtual void add_event(const Event& event, const Clock& clock) = 0;
  virtual void add_state(const events::StateRecord& record, Nanos ts) = 0;
  // So many processes had the pid before the excerpt's first, which a process_id counts.
  virtual void add_earlier_processes(uint32_t pid, int64_t count) = 0;
};

// The trace's info, with the span, losses and anchors of the range. Throws if the trace has no part of the range.
TraceInfo excerpt_info(const TraceInfo& trace, TimeRange range);

// Events first, then state. Throws kConflict for a dump or a UMDH file, whose content is not in events of a time.
void read_excerpt(TraceReader& reader, const Excerpt& excerpt, ExcerptSink& sink);

}  // namespace etwlens::storage
