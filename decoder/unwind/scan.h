#pragma once

#include "decoder/unwind/step.h"
#include "decoder/unwind/target.h"

namespace etwlens::unwind {

// Windows maps nothing below it.
constexpr uint64_t kLowestAddress = 0x10000;

// Whether it lies in a module, and nothing that is known of that module speaks against a call just before it.
bool may_be_return_address(Target& target, uint64_t address);

// The place of the first such word in the range. The search ends at memory that the dump lacks.
std::optional<uint64_t> find_return_address(Target& target, dump::AddressRange range);

// The state after a return through the word at `slot`, if the dump has that.
std::optional<State> return_through(const Target& target, const State& state, uint64_t slot);

// The caller of code that has put nothing on the stack, if the word on top bears that out.
std::optional<Caller> leave_leaf(Target& target, const State& state);

}  // namespace etwlens::unwind
