#pragma once

#include <functional>
#include <span>

#include "storage/queries/ipt/events.h"
#include "storage/queries/ipt/input.h"

// Decoding many events on all processors, in bounded memory.
namespace etwlens::storage {

// How far an answer over many events can be trusted.
struct IptEffort {
  uint64_t events = 0;
  uint64_t incomplete = 0;  // those with a gap or a damaged header, or without the symbols that were needed
};

struct IptOutcome {
  bool is_whole = false;
  bool is_match = false;
};

// One event, on one of the workers of parallel_for().
struct IptJob {
  const IptInput& input;
  EventPosition position;
  size_t worker = 0;
  Progress& progress;
  ipt::FlowOptions options;

  // Returns whether the path has no gap.
  bool decode(ipt::PathSink& sink) const { return input.decode(sink, progress, options).gap_count == 0; }
};

// `collect` is given each event in order on the caller's thread, and stops the work by returning false.
void decode_ipt_events(IptSource& source, IptEventScan& scan, const std::function<IptOutcome(const IptJob&)>& work,
                       const std::function<bool(const StoredEvent&, IptOutcome)>& collect);

}  // namespace etwlens::storage
