#pragma once

#include "decoder/unwind/unwind_data.h"

namespace etwlens::unwind {

Step step_x64(Target& target, UnwindTables& tables, const State& state);

}  // namespace etwlens::unwind
