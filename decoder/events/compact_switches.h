#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "decoder/base/bytes.h"

namespace etwlens::events {

// It names only the thread that left the processor. The one that came is the old thread of the processor's next switch.
struct CompactSwitch {
  int64_t raw_time = 0;
  uint32_t old_tid = 0;  // 0 for the idle thread, which has none of the values below
  std::optional<int> old_priority;
  // A wait reason or, from a bias upward that depends on the Windows build, a thread state.
  std::optional<uint8_t> old_state_or_wait_reason;
  std::optional<uint32_t> new_wait_ticks;
};

struct CompactSwitchBatch {
  std::vector<CompactSwitch> switches;
  size_t size = 0;  // the bytes that were understood
};

// Reads the payload of a Thread/CompCS event. Gives nothing if its table of threads is cut short.
std::optional<CompactSwitchBatch> read_compact_switches(Bytes payload);

}  // namespace etwlens::events
