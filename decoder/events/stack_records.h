#pragma once

#include <optional>
#include <vector>

#include "decoder/events/event.h"

namespace etwlens::events {

// What a record says about a stack. A stack may come in a kernel part and a user part, each as frames or as a key
// whose frames a later record gives.
struct StackRecord {
  enum class Kind : uint8_t {
    kFrames,
    kKeyUse,
    kKeyDefinition,  // it applies to the uses since the key's previous definition
  };

  Kind kind = Kind::kFrames;
  bool is_own = false;     // the event carries its own stack; else it is a StackWalk record about another event
  bool is_kernel = false;  // it starts in the kernel
  int64_t event_raw_time = 0;
  uint32_t tid = kNoId;
  uint64_t key = 0;
  Bytes frames;
  size_t pointer_size = 8;

  // Innermost first.
  std::vector<uint64_t> addresses() const;
};

// Nothing for an event without a stack, and for a record that is too short.
std::optional<StackRecord> read_stack_record(const Event& event);

}  // namespace etwlens::events
