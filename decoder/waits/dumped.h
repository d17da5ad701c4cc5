#pragma once

#include "decoder/dump/tasks.h"
#include "decoder/waits/scene.h"

namespace etwlens::waits {

// Only a kernel dump with physical pages holds the objects that threads wait for.
bool holds_waits(const dump::Dump& dump);

// The waits for an ALPC reply, and for one mutex, thread or process. `tasks` are those of the same kernel.
Scene read_dumped_scene(const dump::Kernel& kernel, const dump::Tasks& tasks, const Progress& progress);

}  // namespace etwlens::waits
