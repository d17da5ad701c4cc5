#pragma once

#include <functional>
#include <memory>
#include <string>

#include "decoder/base/error.h"
#include "decoder/events/event.h"
#include "decoder/events/recording.h"

namespace etwlens::capture {

// What a source feeds. Any thread may call, from the moment that Source::start is entered until Source::stop returns.
class Sink {
 public:
  virtual ~Sink() = default;

  // Copies the event, or counts it as lost if the queue is full. It neither allocates nor waits for the writer, so an
  // ETW callback may call it.
  virtual void push(const Event& event) noexcept = 0;
  // Waits for room instead of losing the event.
  virtual void push_waiting(const Event& event) = 0;
  // What Event::clock `index` means for the events that follow. The next unused index adds a clock.
  virtual void set_clock(uint16_t index, const Clock& clock) = 0;

  // What the kernel has newly dropped, at some time since the previous poll.
  virtual void note_kernel_loss(uint64_t events, uint64_t buffers) = 0;
  // Shown with the session and its traces. A repeated text is kept once.
  virtual void warn(const std::string& text) = 0;
  // A fact about the machine that no event tells, such as import_optimization = "on".
  virtual void set_fact(const std::string& name, const std::string& value) = 0;

  // The source has no more to give, and the session stops. `reason` is a sentence. Source::stop is still called.
  virtual void finished(const std::string& reason) = 0;
  // Something else stopped the source. Source::stop is still called, and then a new source is made and started.
  virtual void interrupted(const std::string& reason) = 0;
};

// Where a session's events come from. It is started once. Except for now(), its functions are never called at the same
// time, and never on the thread that empties the queue. What they throw after the start becomes a warning.
class Source {
 public:
  virtual ~Source() = default;

  // Begins to feed `sink`, which outlives the source. If it throws, it leaves nothing running, and stop is not called.
  // The source's time is 0 at RecordingInfo::start.
  virtual RecordingInfo start(Sink& sink) = 0;
  // Returns once all that was recorded has been pushed, and the source's threads have ended.
  virtual void stop() = 0;
  // The present in the source's time, as its clocks would give it for an event written now. Any thread may call, from
  // the start until the source is destroyed.
  virtual Nanos now() const = 0;

  // Once a second.
  virtual void poll() {}
  // The machine is about to sleep, or has woken. A resume may come without a suspend.
  virtual void suspend() {}
  virtual void resume() {}
  // A new trace has begun: describe the processes, images and the rest of the machine's state again.
  virtual void request_rundowns() {}

  // Asks Windows to write a snapshot of a process's heap among this source's events. What it throws reaches the user.
  virtual void trigger_heap_snapshot(uint32_t /*pid*/) {
    throw Error(ErrorCode::kConflict, "This session does not record heap snapshots.",
                "Start a session with the source heap_snapshot, and use its trace.");
  }
};

using SourceFactory = std::function<std::unique_ptr<Source>()>;

}  // namespace etwlens::capture
