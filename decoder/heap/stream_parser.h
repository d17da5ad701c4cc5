#pragma once

#include "decoder/base/bytes.h"
#include "decoder/heap/snapshot.h"

namespace etwlens::heap {

// A process has a few dozen heaps; one that leaks them may have many thousands.
constexpr size_t kMaxHeaps = 1U << 20;

// Reads a raw stream, or the joined chunks of a snapshot's events. One that is cut short or damaged gives the blocks
// before that place, and a flaw. Throws for a version that we cannot read, and past the limits of a StackTable.
Snapshot parse_stream(Bytes stream);

}  // namespace etwlens::heap
