#pragma once

#include "decoder/power/idle_records.h"

namespace etwlens::power {

// The time between two transitions of one processor.
struct Period {
  uint16_t cpu = 0;
  TimeRange span;
  CState state = kUnknownState;
  std::optional<Transition> start;  // none if it began before what the trace holds
  std::optional<Transition> end;    // none if it lasted to the trace's end

  Nanos duration() const { return span.to - span.from; }
  bool is_whole() const { return start && end; }
  std::optional<Forecast> forecast() const { return start ? start->forecast : std::nullopt; }
};

// Either may be null, but not both; the edge of `held` then stands in. Where the two disagree, events were lost and the
// state is unknown.
Period period_between(const Transition* start, const Transition* end, TimeRange held);

}  // namespace etwlens::power
