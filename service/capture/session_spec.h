#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "service/base/trace_kinds.h"
#include "service/capture/event_queue.h"
#include "service/capture/plan/plan.h"
#include "service/capture/source.h"
#include "storage/live/recorder.h"

namespace etwlens::capture {

// A replay loses nothing while its writer waits for readers.
constexpr std::chrono::seconds kReplayReaderPatience{5};

// All that a session is, whatever its source.
struct SessionSpec {
  storage::RecorderOptions recorder;  // its `session` is the session's id
  SourceFactory make_source;
  Plan plan;  // names the sources that events are counted by
  std::optional<Nanos> duration;
  bool persist = false;
  size_t queue_bytes = EventQueue::kDefaultBytes;
  std::function<void()> on_stop;  // on the session's thread, before it counts as stopped
};

}  // namespace etwlens::capture
