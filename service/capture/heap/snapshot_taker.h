#pragma once

#include <atomic>
#include <functional>
#include <set>
#include <span>

#include "decoder/events/event.h"
#include "service/capture/heap/heap_tracking.h"

namespace etwlens::storage {
class Store;
}

namespace etwlens::capture {

// What snapshots need of the sessions. Each takes the id of a trace that is recording.
struct LiveTraces {
  // Asks the process to write a snapshot through the provider. Throws if the session does not record it.
  std::function<void(const std::string& trace, uint32_t pid)> trigger;
  // Stamps the events with the present, and returns once they are stored.
  std::function<void(const std::string& trace, std::span<const Event> events)> add_events;
  // For more of a snapshot's events to be stored. ETW and the recorder each hold them for up to a second.
  std::chrono::milliseconds patience{5'000};
};

class Sessions;
LiveTraces live_traces_of(Sessions& sessions);

// Gets a snapshot into a recording trace: through the provider, or else by the direct query. Any thread may call.
class SnapshotTaker {
 public:
  SnapshotTaker(storage::Store& store, const HeapTracking& tracking, LiveTraces live)
      : store_(store), tracking_(tracking), live_(std::move(live)) {}

  // Its id. Throws kNotFound, or kConflict unless it is recording this machine.
  std::string recording_trace(const std::string& id_or_name) const;
  // Returns once it is stored. It is incomplete only if the provider lost part of it and the query failed too.
  api::TakenSnapshot take(const std::string& trace, const Target& target, Progress& progress);

 private:
  class Turn;

  std::optional<storage::SnapshotInfo> through_provider(const std::string& trace, const Target& target,
                                                        Progress& progress) const;
  storage::SnapshotInfo by_query(const std::string& trace, const Target& target, Progress& progress);

  // ntdll numbers a process's snapshots from 1, so ours are told apart by the top bit.
  static constexpr uint32_t kFirstOwnInstance = 0x8000'0000;

  storage::Store& store_;
  const HeapTracking& tracking_;
  LiveTraces live_;
  std::atomic<uint32_t> next_instance_ = kFirstOwnInstance;
  std::mutex mutex_;
  std::set<uint32_t> pids_in_turn_;
};

}  // namespace etwlens::capture
