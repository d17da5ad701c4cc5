#pragma once

#include <vector>

#include "decoder/base/bytes.h"

namespace etwlens::capture {

// One thread's ring, as the driver gives it: whole, however little was written.
struct ThreadRing {
  uint32_t tid = 0;
  uint32_t offset = 0;
  Bytes ring;

  // What was written, oldest byte first.
  ByteBuffer written() const;
};

// They borrow `data`, which IptDriver::read gave. Throws kUnreadable.
std::vector<ThreadRing> parse_rings(Bytes data);

// As a ProcessorTrace event holds it. Empty if nothing was written.
ByteBuffer ring_payload(const ThreadRing& ring, uint32_t pid, uint64_t option);

}  // namespace etwlens::capture
