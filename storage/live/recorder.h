#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "decoder/events/event.h"
#include "decoder/events/recording.h"
#include "storage/live/retention.h"
#include "storage/trace/loss.h"

namespace etwlens::storage {

class Store;

struct RecorderOptions {
  std::string session;  // a lasting id: the session's earlier traces share the limits
  std::string name;
  std::string kind;  // "live" or "replay"
  bool made_up = false;
  bool is_always_on = false;  // its trace answers to "live", and is never "latest"
  Retention retention;
  bool is_by_hand = true;  // false if a rule started it
  // How long readers may hold up a full write-ahead log before they are cancelled. Events pile up meanwhile, unless
  // the source can wait.
  std::chrono::milliseconds reader_patience{400};
};

// Writes a trace that can be read while it grows, and keeps it within its limits. One thread uses it.
class Recorder {
 public:
  // The trace is listed, as recording, when this returns. Destroy the session's earlier Recorder first.
  Recorder(Store& store, const RecorderOptions& options, const RecordingInfo& recording);
  // Commits, and leaves the trace complete.
  ~Recorder();

  const std::string& trace_id() const;
  // Completes the trace and goes on in another. That one is listed first, so the session always has one that is
  // recording. If this throws, the recording goes on as it was.
  void begin_new_trace(const RecordingInfo& recording);

  // In any order. Events that cannot be stored, as on a full disk, are counted as lost instead.
  void add(const Event& event);
  // What Event::clock `index` means for the events that follow. The next unused index adds a clock.
  void set_clock(uint16_t index, const Clock& clock);

  void note_loss(const Loss& loss);
  // Says what time of day it was at `ts`. Call it each minute and on resume.
  void anchor(Nanos ts, FileTime time);
  // A fact about the machine that no event tells, such as import_optimization = "on".
  void set_fact(const std::string& name, const std::string& value);
  // Shown with the trace. A repeated text is kept once.
  void warn(const std::string& text);

  // Makes what was added readable and safe from a crash, and expires what is past the limits. Call it every second,
  // events or not. `now` is for max_age.
  void commit(FileTime now);

  // Those that could not be stored.
  uint64_t events_lost() const;

 private:
  class State;
  Store& store_;
  RecorderOptions options_;
  std::unique_ptr<State> state_;
};

}  // namespace etwlens::storage
