#pragma once

#include "service/demo/story.h"

namespace etwlens::demo {

// Disks, files, hard faults and the registry.
Events io_events();

}  // namespace etwlens::demo
