#pragma once

#include "decoder/base/progress.h"

namespace etwlens::cli {

// For a command that has temporary files or a job to clear away. From the first call on, neither Ctrl+C nor a closed
// pipe ends the process: the one cancels the result, and the other makes printing throw. A second Ctrl+C ends it at
// once. Make that call before any other thread starts.
Progress& interruptible_work();
bool was_interrupted();

}  // namespace etwlens::cli
