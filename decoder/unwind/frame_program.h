#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "decoder/dump/memory.h"

namespace etwlens::unwind {

// By name, such as "$ebp" or ".raSearch". One that is not there is unknown.
using FrameVariables = std::map<std::string, uint32_t, std::less<>>;

// Runs the postfix program of an x86 PDB's frame data, such as "$T0 $ebp = $eip $T0 4 + ^ =". What depends on an
// unknown value, or on memory that the dump lacks, becomes unknown. Gives nothing if the program is malformed.
std::optional<FrameVariables> run_frame_program(std::string_view program, FrameVariables variables,
                                                const dump::Memory& memory);

}  // namespace etwlens::unwind
