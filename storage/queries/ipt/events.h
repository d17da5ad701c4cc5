#pragma once

#include <optional>
#include <string>
#include <vector>

#include "decoder/ipt/payload.h"
#include "storage/trace/event_scan.h"

namespace etwlens::storage {

// The event after which Windows wrote a ProcessorTrace event.
struct IptTrigger {
  EventId id = 0;
  std::string name;  // WPR's, or the event's own where WPR has none
};

struct IptEvent {
  EventId id = 0;
  Nanos ts = 0;
  uint16_t cpu = 0;
  uint32_t pid = kNoId;
  uint32_t tid = kNoId;
  const Process* process = nullptr;  // it belongs to the reader
  std::optional<IptTrigger> trigger;
  std::optional<size_t> bytes;  // nothing if the event is damaged
  bool wrapped = false;
};

// Oldest first. The filter's type is replaced.
std::vector<IptEvent> ipt_events(TraceReader& reader, EventFilter filter, std::optional<EventPosition> after,
                                 size_t limit);

// When the trigger happened, and so when the recorded path ends.
Nanos trigger_time(const StoredEvent& event, const ipt::Payload& payload);

}  // namespace etwlens::storage
