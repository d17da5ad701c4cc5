#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "service/base/time_source.h"
#include "service/capture/logbook.h"
#include "service/capture/session_spec.h"

namespace etwlens::capture {

// The thread that empties a session's queue into its trace, and commits every second.
//
// A session's time is 0 when its first source starts. Later sources and later traces each have their own zero in it.
// The public functions are called one at a time, and return when the thread has done the work and committed.
class Writer final : private EventQueue::Consumer {
 public:
  struct Context {
    storage::Store& store;
    const SessionSpec& spec;
    const TimeSource& time;
    EventQueue& queue;
    Logbook& logbook;
    std::function<Nanos()> now;  // the session's time
  };

  // Opens the first trace.
  Writer(Context context, const RecordingInfo& recording);
  // Stores what is left, and completes the trace.
  ~Writer() override;

  void flush();
  // The queue is paused, and holds only this source's events.
  void change_source(const RecordingInfo& recording, Nanos source_zero);
  // If it throws, the present trace goes on.
  void begin_new_trace();
  void anchor_now();
  void add_now(std::span<const Event> events);

 private:
  struct Tally {
    std::string_view source;
    uint64_t events = 0;
  };

  void run(const std::function<void()>& errand);
  void work();
  void finish_errand();

  void take(const Event& event) override;
  void take(uint16_t index, const Clock& clock) override;
  void note_new_trace(FileTime start, Nanos zero);
  Clock in_trace_time(Clock clock) const;
  Nanos time_of(EventQueue::Stamp stamp) const;
  void anchor();
  void hand_over_notes();
  void commit();
  void note_failure(const std::exception& failure);

  const Context context_;
  const bool follows_wall_clock_;  // a replay's time does not
  RecordingInfo recording_;        // the present trace's, but with its clocks in the session's time
  storage::Recorder recorder_;
  Nanos source_zero_ = 0;
  Nanos trace_zero_ = 0;
  Nanos anchored_at_ = 0;  // in steady time
  Logbook::Notes notes_given_;
  uint64_t unstored_counted_ = 0;
  std::vector<Tally> tallies_;

  std::mutex mutex_;
  std::condition_variable errand_done_;
  const std::function<void()>* errand_ = nullptr;
  std::exception_ptr errand_failure_;
  bool is_finished_ = false;  // only the thread uses it
  std::thread thread_;
};

}  // namespace etwlens::capture
