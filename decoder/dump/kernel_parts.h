#pragma once

#include "decoder/dump/dump.h"
#include "decoder/dump/layout.h"

// What follows a kernel dump's header. Each returns the offset at which the file's tagged data would begin.
namespace etwlens::dump {

// Sets the dump's memory, its modules and the rest of its roots.
uint64_t read_triage(Dump& dump);
// Sets the dump's physical memory.
uint64_t read_physical_memory(Dump& dump, KernelDumpType type, Bytes header);

}  // namespace etwlens::dump
