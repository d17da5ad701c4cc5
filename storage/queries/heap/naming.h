#pragma once

#include "decoder/heap/report.h"

namespace etwlens::storage {

class SymbolLibrary;

// For one thread. It borrows both arguments.
heap::FrameNamer heap_frame_namer(SymbolLibrary& library, const Progress& progress);

// Gives the report such a namer, and a warning for each module on its stacks whose PDB is late or was refused.
void name_heap_frames(heap::Report& report, SymbolLibrary& library, const Progress& progress);

}  // namespace etwlens::storage
