#pragma once

#include <string_view>

#include "decoder/base/bytes.h"

namespace etwlens::ipt {

constexpr size_t kPsbSize = 16;

// The offset of the first PSB at or after `from`, or the trace's size.
size_t find_psb(Bytes trace, size_t from);

}  // namespace etwlens::ipt
