#pragma once

#include <optional>
#include <string>
#include <vector>

#include "decoder/ipt/input/payload.h"
#include "decoder/ipt/packets/clock_rates.h"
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

// An event of any kind, and where to look for the ProcessorTrace events after it. Either place is enough.
struct IptOrigin {
  EventPosition position;
  std::optional<uint32_t> tid;
  std::optional<uint16_t> cpu;
};

// With its thread, if it names one, and its processor.
IptOrigin ipt_origin(const StoredEvent& event);

// ProcessorTrace events, oldest first.
class IptEventScan {
 public:
  // The filter's type is replaced. `after` resumes an earlier scan.
  IptEventScan(TraceReader& reader, EventFilter filter, std::optional<EventPosition> after = std::nullopt,
               std::optional<IptOrigin> origin = std::nullopt);

  TraceReader& reader() { return reader_; }
  // As EventScan::next().
  const StoredEvent* next();

 private:
  TraceReader& reader_;
  std::optional<IptOrigin> origin_;
  EventScan scan_;
};

IptEvent describe_ipt_event(TraceReader& reader, const StoredEvent& event);
std::vector<IptEvent> ipt_events(IptEventScan& scan, size_t limit);
std::vector<IptEvent> ipt_events(TraceReader& reader, EventFilter filter, std::optional<EventPosition> after,
                                 size_t limit);

// What the trace's header and the event's options tell of the processor's clocks.
ipt::ClockRates ipt_clock_rates(TraceReader& reader, EventId id);

// When the trigger happened, and so when the recorded path ends.
Nanos trigger_time(const StoredEvent& event, const ipt::Payload& payload);

}  // namespace etwlens::storage
