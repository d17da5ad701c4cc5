#pragma once

#include <span>
#include <string>

#include "decoder/heap/snapshot.h"

// Which frame of a stack to name, and what to call it.
namespace etwlens::heap {

// The index of the first frame outside allocator code, or 0 if there is none. `frames` is not empty.
size_t headline_of(std::span<const Frame> frames);

// Its symbol, or else its address.
std::string frame_label(const Frame& frame);
// "app!parse". Without a function's name, its frame_label().
std::string function_label(const Frame& frame);

// Whether the pattern names the frame's module, function, symbol or address. * stands for any text; case is ignored.
bool matches(std::string_view pattern, const Frame& frame);

}  // namespace etwlens::heap
