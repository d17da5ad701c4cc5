#pragma once

#include <optional>
#include <vector>

#include "decoder/base/bytes.h"

namespace etwlens::unwind {

// Room for the adjustment, a pop of each register, and the jump.
constexpr size_t kMaxEpilogBytes = 48;

// What is left to run of an x64 epilog.
struct Epilog {
  bool starts_from_frame_register = false;  // rather than from rsp
  int64_t adjustment = 0;
  std::vector<uint8_t> pops;
  // If it ends in a direct jump: the target, counted from the first byte. Only the target can tell whether that is a
  // tail call or a jump within the function.
  std::optional<int64_t> jump;
};

// Nothing unless the code has the one form that the calling convention allows: an add or a lea to rsp, pops, and a
// return or a jump. `frame_register` is 0 for none.
std::optional<Epilog> parse_epilog(Bytes code, uint8_t frame_register);

}  // namespace etwlens::unwind
