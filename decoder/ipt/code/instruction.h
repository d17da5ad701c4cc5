#pragma once

#include <string>

#include "decoder/base/bytes.h"
#include "decoder/ipt/packets/packet.h"

namespace etwlens::ipt {

constexpr size_t kMaxInstructionSize = 15;

// How an instruction passes control on.
enum class Branch : uint8_t {
  // The code alone tells where these go.
  kNone,
  kCr3Write,  // no branch, but it can switch tracing off
  kJump,
  kCall,
  // These need the trace.
  kConditional,
  kReturn,
  kIndirectJump,
  kIndirectCall,
  kFarCall,    // also syscall and int
  kFarReturn,  // also iret and sysret
  kFarJump,
  // There is no instruction.
  kMissing,
  kInvalid,
};

constexpr bool is_direct(Branch branch) {
  return branch <= Branch::kCall;
}

constexpr bool is_far(Branch branch) {
  return branch >= Branch::kFarCall && branch <= Branch::kFarJump;
}

struct Instruction {
  Branch branch = Branch::kMissing;
  uint8_t size = 0;
  int64_t displacement = 0;  // of a relative branch, from the instruction's end
};

// The instruction at the start of `code`.
Instruction decode_instruction(Bytes code, Mode mode);
// Intel syntax, with branch targets as absolute addresses.
std::string disassemble(Bytes code, uint64_t address, Mode mode);

}  // namespace etwlens::ipt
