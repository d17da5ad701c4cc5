#pragma once

#include "api/heap_control.h"

namespace etwlens::api {

struct HuntPlan {
  std::string trace;
  uint32_t pid = 0;
  Nanos interval = 0;
  uint32_t count = 0;
};

struct HuntOutcome {
  std::vector<std::string> snapshots;  // two or more
  std::optional<Error> ended_early;    // as when the process exited
  std::optional<Error> still_tracked;
};

// Turns tracking on, waits for the snapshots, and turns it off however that ends. Tracking that was on before stays on.
// Throws the cause if fewer than two snapshots were taken.
HuntOutcome take_hunt_snapshots(HeapControl& heaps, const HuntPlan& plan, Progress& progress);

}  // namespace etwlens::api
