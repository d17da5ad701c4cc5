#pragma once

#include "decoder/writers/kernel_dump_writer.h"

namespace etwlens::demo {

// A made-up kernel dump of the shop's server on another day: its processors went into deep idle and never woke, until
// the watchdog fired on the one that was waiting for them.
writers::KernelDumpSpec watchdog_crash();

}  // namespace etwlens::demo
