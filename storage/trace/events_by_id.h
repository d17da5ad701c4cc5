#pragma once

#include <optional>

#include "storage/trace/event_filter.h"
#include "storage/trace/trace_reader.h"

namespace etwlens::storage {

// The events after an id that match a filter, in the order in which they were stored. Whoever follows a recording
// resumes by id, since a late event may have an earlier time than one already seen.
class EventsById {
 public:
  EventsById(TraceReader& reader, EventFilter filter, EventId after);

  // Null at the end, when every id up to the reader's info().last_event_id has been passed. The event lasts until the
  // next call.
  const StoredEvent* next();

  // How many of the ids passed so far have expired, whether or not they would have matched.
  uint64_t expired() const { return expired_; }

 private:
  bool open_next_chunk();

  TraceReader& reader_;
  EventMatcher matcher_;
  EventId passed_;
  size_t next_chunk_ = 0;
  std::optional<StoredEvent> event_;
  uint64_t expired_ = 0;
};

}  // namespace etwlens::storage
