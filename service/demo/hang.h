#pragma once

#include "decoder/writers/kernel_dump_writer.h"
#include "service/demo/story.h"

namespace etwlens::demo {

// A chapter: two licence threads call each other in the last 20 s, and Explorer gets stuck behind them.
Events deadlock_events();

// A made-up live dump of the shop's server on another day: inventory.exe is stopped under a debugger that waits for
// its console, and the console's process waits for inventory.exe.
writers::KernelDumpSpec debugger_hang();

}  // namespace etwlens::demo
