#pragma once

#include "service/capture/heap/heap_tracking.h"
#include "service/capture/live_capture.h"

namespace etwlens::capture {

// The service's heap tracking. It undoes what a crash left when it is made, and what need not persist when it ends.
class ScopedHeapTracking final : public HeapTracking {
 public:
  ScopedHeapTracking(const ProbeSystem& system, HeapOptions options);
  ~ScopedHeapTracking() { clean_up(); }

  // Logs what it undid, and what it could not.
  void clean_up();
};

// The same, but a session has tracking on in its plan's processes while it runs. `tracking` must outlive the sessions.
LiveCapture with_heap_tracking(LiveCapture live, HeapTracking& tracking);

}  // namespace etwlens::capture
