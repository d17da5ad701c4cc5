#pragma once

#include <map>
#include <optional>
#include <variant>
#include <vector>

#include "decoder/unwind/step.h"
#include "decoder/unwind/target.h"

namespace etwlens::unwind {

// One thing that an x64 prolog did to the stack or to an integer register.
struct PrologAction {
  enum class Kind : uint8_t { kPush, kAllocate, kSetFrame, kSave, kMachineFrame };

  Kind kind{};
  uint8_t done_at = 0;  // the offset of the next instruction
  uint8_t reg = 0;
  uint32_t bytes = 0;  // allocated; from the frame's base to a saved register; or of a machine frame's error code
};

struct Prolog {
  uint8_t size = 0;
  uint8_t frame_register = 0;  // 0 for none
  uint32_t frame_offset = 0;
  std::vector<PrologAction> actions;  // the last first
};

// How to leave one piece of a function.
struct UnwindData {
  uint32_t begin = 0;
  std::vector<Prolog> prologs;  // its own, and then those of the pieces that it is chained to. A leaf has none
};

using UnwindLookup = std::variant<UnwindData, Obstacle>;

// Reads the function tables of a target's modules, and remembers what it found.
class UnwindTables {
 public:
  explicit UnwindTables(Target& target) : target_(target) {}

  UnwindLookup find(const dump::Module& module, uint32_t rva);

 private:
  Target& target_;
  std::map<uint64_t, UnwindLookup> found_;  // by address
};

}  // namespace etwlens::unwind
