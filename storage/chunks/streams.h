#pragma once

#include "decoder/events/event.h"

namespace etwlens::storage {

// Events are chunked by source, so that a question about one source skips the others' chunks. The values are stored.
enum class Stream : uint8_t {
  kMachine = 0,  // the header, and the rundowns that describe the machine and name its files
  kSchemas = 1,
  kState = 2,  // processes, threads and images
  kSamples = 3,
  kStacks = 4,
  kScheduler = 5,
  kPower = 6,
  kNetwork = 7,
  kIo = 8,
  kProcessorTrace = 9,
  kHeap = 10,
  kHeapSnapshots = 11,
  kProviders = 12,  // all that is not the kernel's
};

constexpr size_t kStreamCount = 13;

Stream stream_of(const EventType& type);

}  // namespace etwlens::storage
