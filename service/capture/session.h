#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <thread>

#include "service/capture/session_time.h"
#include "service/capture/writer.h"

namespace etwlens::capture {

// A source, a queue and a writer, with a thread that looks after them: it polls the source, replaces one that was
// interrupted, begins a new trace when that is due, and stops. Any thread may call.
class Session final : private Sink {
 public:
  enum class IfStartFails { kThrow, kKeepTrying };

  static constexpr const char* kServiceStopped = "The service stopped.";
  static constexpr Nanos kTraceLifetime = 30 * 86'400 * kNanosPerSecond;
  static constexpr Nanos kFirstRetryDelay = kNanosPerSecond;
  static constexpr Nanos kLongestRetryDelay = 300 * kNanosPerSecond;
  static constexpr Nanos kLongestSilence = 10 * kNanosPerSecond;

  Session(storage::Store& store, SessionSpec spec, TimeSource time, IfStartFails if_start_fails);
  // Stops, and waits for that.
  ~Session() override;

  const std::string& id() const { return spec_.recorder.session; }
  api::SessionInfo info() const;

  // The first reason counts.
  void request_stop(const std::string& reason);
  bool wait_until_stopped(std::chrono::nanoseconds patience) const;

  // Does now what the thread would do within a second, and commits.
  void catch_up();
  void suspend();
  void resume();
  // Both throw kConflict unless it is running.
  void trigger_heap_snapshot(uint32_t pid);
  void add_events(std::span<const Event> events);

 private:
  void push(const Event& event) noexcept override { queue_.push(event); }
  void push_waiting(const Event& event) override { queue_.push_waiting(event); }
  void set_clock(uint16_t index, const Clock& clock) override { queue_.push_clock(index, clock); }
  void note_kernel_loss(uint64_t events, uint64_t buffers) override;
  void warn(const std::string& text) override { logbook_.warn(text); }
  void set_fact(const std::string& name, const std::string& value) override { logbook_.set_fact(name, value); }
  void finished(const std::string& reason) override { request_stop(reason); }
  void interrupted(const std::string& reason) override;

  TimeRange since_last_poll() const;
  void supervise();
  bool wait_for_next_round();
  // These need control_mutex_.
  void attend();
  void start_source();
  void try_to_start_source();
  void stop_source();
  void plan_retry(const Error& problem);
  void note_outage();
  void poll_source();
  void require_source() const;
  void or_warn(const std::function<void()>& action);

  storage::Store& store_;
  const SessionSpec spec_;
  const TimeSource time_;
  const FileTime started_;
  const Nanos started_steady_;
  SessionTime session_time_;
  EventQueue queue_;
  Logbook logbook_;
  std::atomic<Nanos> polled_at_ = 0;  // in the session's time; later loss has not been reported yet

  std::mutex control_mutex_;  // held while the source or the writer is called, which may take seconds
  std::unique_ptr<Source> source_;
  std::optional<Writer> writer_;
  // In steady time.
  Nanos source_started_ = 0;
  Nanos new_trace_due_ = 0;
  Nanos retry_due_ = 0;
  Nanos retry_delay_ = kFirstRetryDelay;

  mutable std::mutex mutex_;  // held briefly, for what follows
  mutable std::condition_variable changed_;
  std::optional<std::string> stop_reason_;
  std::optional<std::string> interruption_;
  std::optional<Error> problem_;
  std::optional<FileTime> stopped_;
  uint64_t restarts_ = 0;
  std::thread thread_;
};

}  // namespace etwlens::capture
