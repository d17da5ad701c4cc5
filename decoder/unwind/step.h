#pragma once

#include <array>
#include <optional>
#include <variant>

#include "decoder/unwind/stack.h"

namespace etwlens::unwind {

// The registers in one frame. A caller's are known only as far as its callees saved them or left them alone.
struct State {
  using Index = dump::Registers::Index;

  // A call may be the last instruction of its function, so a return address is looked up by the byte before it.
  uint64_t place() const { return was_running ? ip : ip - 1; }

  uint64_t ip = 0;
  uint64_t sp = 0;
  std::array<std::optional<uint64_t>, 16> general;  // the stack pointer's place is unused
  bool was_running = false;
  uint32_t callee_parameter_bytes = 0;  // on x86, they still lie at `sp`
};

struct Caller {
  State state;
  FoundBy found_by{};
};

// Why a frame's caller was not found. Scanning may go on after kNoCaller and kDamaged.
struct Obstacle {
  End end = End::kNoCaller;
  bool lacks_file = false;
};

using Step = std::variant<Caller, Obstacle>;

}  // namespace etwlens::unwind
