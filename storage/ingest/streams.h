#pragma once

#include "decoder/events/event.h"

namespace etwlens::storage {

// Events are chunked by source, so that a question about one source skips the others' chunks. The values are stored.
enum class Stream : uint8_t {
  kState = 0,  // the header, the machine, processes, threads and images
  kSchemas = 1,
  kSamples = 2,
  kStacks = 3,
  kScheduler = 4,
  kPower = 5,
  kNetwork = 6,
  kIo = 7,
  kProcessorTrace = 8,
  kHeap = 9,
  kProviders = 10,  // all that is not the kernel's
};

constexpr size_t kStreamCount = 11;

Stream stream_of(const EventType& type);

}  // namespace etwlens::storage
