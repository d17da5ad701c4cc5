#pragma once

#include <optional>

#include "decoder/ipt/flow/walker.h"

namespace etwlens::ipt {

// After a gap, a TIP gives an address but not the whole state: if it was deferred, the last bits of the TNT before
// it belong to the code after it. This tries each number of such bits, and returns those bits if all other numbers
// contradict the trace. `walker` has passed the TIP, and `skipped` are the bits that it passed unused.
std::optional<TntQueue> bits_after_target(const Walker& walker, const Block& target, TntQueue skipped);

}  // namespace etwlens::ipt
