#pragma once

#include <optional>
#include <string>

#include "storage/queries/heap/snapshots.h"

// Snapshots that are worked out from allocation events. None is stored: its id says what to replay.
namespace etwlens::storage {

struct ReplayPoint {
  heap::Source source = heap::Source::kHeapEvents;  // or kVirtualAlloc
  ProcessId process{};
  Nanos at = 0;  // events of this very moment count
};

// The first of heap events and VirtualAlloc events that the process has.
std::optional<heap::Source> replayable_source(TraceReader& reader, ProcessId process);

// A moment after the trace's end is taken as its end. Throws kNotFound if the process has no events of that source.
LoadedSnapshot replay_snapshot(TraceReader& reader, ReplayPoint point);

// Nothing for the id of another kind of snapshot.
std::optional<ReplayPoint> replay_point_of(const std::string& id);

}  // namespace etwlens::storage
