#pragma once

#include "tests/fuzz/target.h"

namespace etwlens::fuzz {

// User and kernel dumps of each kind, with what unwinds their stacks.
Seeds dump_seeds();

}  // namespace etwlens::fuzz
