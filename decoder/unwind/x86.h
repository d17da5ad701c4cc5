#pragma once

#include "decoder/unwind/step.h"
#include "decoder/unwind/target.h"

namespace etwlens::unwind {

Step step_x86(Target& target, const State& state);

// The caller's ebp, where all that is known of a frame is the place of its return address.
std::optional<uint64_t> guess_frame_pointer(const Target& target, const State& state, uint64_t slot);

}  // namespace etwlens::unwind
