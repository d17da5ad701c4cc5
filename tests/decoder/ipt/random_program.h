#pragma once

#include "tests/decoder/ipt/decoding.h"

namespace etwlens::ipt {

// Made-up 64-bit code with every kind of branch, and one run of it with interrupts, transactions, pauses and PSBs.
struct RandomRun {
  static constexpr uint64_t kBase = 0xFFFFF802FFFFFC00;  // the code straddles 4 GB, for longer address forms

  ByteBuffer code;
  ByteBuffer trace;
  Path path;
};

// The seed also chooses between short and long TNTs, whether TIPs are deferred, and whether there are times.
RandomRun run_random_program(uint32_t seed, size_t instructions);

}  // namespace etwlens::ipt
