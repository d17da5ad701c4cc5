#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "api/capture_control.h"
#include "service/capture/live_capture.h"
#include "service/capture/saved_sessions.h"
#include "service/capture/session.h"

namespace etwlens::capture {

struct SessionsOptions {
  LiveCapture live;
  uint64_t min_free_bytes = storage::Retention{}.min_free_bytes;
  TimeSource time;
};

// All of a service's sessions. Any thread may call.
class Sessions final : public api::CaptureControl {
 public:
  static constexpr const char* kAlwaysOnId = "always-on";
  static constexpr size_t kMaxRunning = 8;
  static constexpr size_t kMaxStoppedShown = 50;

  Sessions(storage::Store& store, SessionsOptions options);
  // Stops them all, and waits for that.
  ~Sessions() override;

  // Returns whether there is such a session; status() says why not. If it cannot start now, it keeps trying.
  bool start_always_on(const api::CaptureRequest& request, const storage::Retention& retention);
  // Those that were started with `persist`. They keep trying too.
  void start_saved();

  api::SessionInfo start(const api::SessionRequest& request) override;
  // Its trace does not become "latest".
  api::SessionInfo start_for_rule(const api::SessionRequest& request);
  // With any source. A spec without an id is given one.
  api::SessionInfo start(SessionSpec spec);
  api::SessionInfo stop(const std::string& id, const Progress& progress) override;
  api::SessionInfo session(const std::string& id) const override;
  std::vector<api::SessionInfo> sessions() const override;
  api::CaptureStatus status() const;

  // Both throw kConflict unless the trace is recording. The events are given the present time, and committed.
  void trigger_heap_snapshot(const std::string& trace, uint32_t pid);
  void add_events(const std::string& trace, std::span<const Event> events);

  void suspend();
  void resume();
  // Does now what is due, and returns when all that was received can be read.
  void catch_up();
  // For the service's end: saved sessions stay saved, and no more start. False if some have not stopped in time.
  bool stop_all(std::chrono::nanoseconds patience);

 private:
  SessionSpec bare_spec(const std::string& id, const api::SessionRequest& request);
  api::SessionInfo start_requested(SessionSpec spec, const api::SessionRequest& request);
  void add_source(SessionSpec& spec, const api::SessionRequest& request) const;
  std::shared_ptr<Session> launch(SessionSpec spec, Session::IfStartFails if_start_fails);
  void start_saved(const SavedSession& saved);
  void make_room();
  std::vector<std::shared_ptr<Session>> all() const;
  std::shared_ptr<Session> find(const std::string& id) const;
  std::shared_ptr<Session> find_recording(const std::string& trace) const;

  storage::Store& store_;
  const SessionsOptions options_;
  SavedSessions saved_;
  std::atomic<bool> is_closing_ = false;
  std::mutex launch_mutex_;  // sessions start one at a time, which may take seconds

  mutable std::mutex mutex_;  // for what follows
  std::optional<Error> always_on_obstacle_;
  api::CaptureLoss lost_by_forgotten_;
  std::vector<std::shared_ptr<Session>> sessions_;
};

}  // namespace etwlens::capture
