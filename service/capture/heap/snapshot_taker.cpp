#include "service/capture/heap/snapshot_taker.h"

#include <thread>

#include <fmt/core.h>

#include "api/log.h"
#include "decoder/writers/heap_writer.h"
#include "service/base/trace_kinds.h"
#include "service/capture/heap/stack_traces.h"
#include "service/capture/sessions.h"
#include "storage/store.h"

namespace etwlens::capture {
namespace {

using SteadyClock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kSnapshotPollInterval{20};
constexpr size_t kEventsPerBatch = 2048;  // 32 MiB

// A stream of a version that we cannot parse has no totals, and asking again would not help.
bool has_all_arrived(const storage::SnapshotInfo& info) {
  return info.is_complete() || (info.assembly.flaw.empty() && !info.totals);
}

// Watches a trace for the snapshots of a process that are stored from now on.
class Arrivals {
 public:
  using Wanted = std::function<bool(uint32_t instance)>;

  Arrivals(storage::Store& store, const std::string& trace, uint32_t pid, Progress& progress)
      : store_(store), trace_(trace), pid_(pid), progress_(progress), last_old_(store.trace(trace).last_event_id) {}

  // The newest so far.
  std::optional<storage::SnapshotInfo> look(const Wanted& is_wanted) {
    storage::TraceReader reader = store_.read(trace_, progress_);
    revision_ = reader.info().revision;
    std::optional<storage::SnapshotInfo> newest;
    for (storage::SnapshotInfo& info : storage::find_later_snapshots(reader, pid_, last_old_)) {
      if (is_wanted(info.assembly.instance)) newest = std::move(info);
    }
    return newest;
  }

  // Until one has all arrived, or none has grown for `patience`.
  std::optional<storage::SnapshotInfo> wait(const Wanted& is_wanted, std::chrono::milliseconds patience) {
    std::optional<storage::SnapshotInfo> newest;
    uint64_t size = 0;
    SteadyClock::time_point due = SteadyClock::now() + patience;
    do {
      progress_.check();
      store_.wait_for_commit(trace_, revision_, kSnapshotPollInterval);
      const storage::TraceInfo now = store_.trace(trace_);
      if (now.revision != revision_) newest = look(is_wanted);
      if (now.state != storage::TraceState::kRecording || (newest && has_all_arrived(*newest))) break;
      if (newest && std::exchange(size, newest->assembly.size) != newest->assembly.size) {
        due = SteadyClock::now() + patience;
      }
    } while (SteadyClock::now() < due);
    return newest;
  }

 private:
  storage::Store& store_;
  std::string trace_;
  uint32_t pid_;
  Progress& progress_;
  storage::EventId last_old_;
  int64_t revision_ = -1;
};

}  // namespace

LiveTraces live_traces_of(Sessions& sessions) {
  return {[&sessions](const std::string& trace, uint32_t pid) { sessions.trigger_heap_snapshot(trace, pid); },
          [&sessions](const std::string& trace, std::span<const Event> events) { sessions.add_events(trace, events); }};
}

// Nothing ties a snapshot's events to their trigger, so a process has one snapshot under way at a time.
class SnapshotTaker::Turn {
 public:
  Turn(SnapshotTaker& taker, uint32_t pid, const Progress& progress) : taker_(taker), pid_(pid) {
    while (!try_to_begin()) {
      progress.check();
      std::this_thread::sleep_for(kSnapshotPollInterval);
    }
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    const std::lock_guard lock(taker_.mutex_);
    taker_.pids_in_turn_.erase(pid_);
  }

 private:
  bool try_to_begin() {
    const std::lock_guard lock(taker_.mutex_);
    return taker_.pids_in_turn_.insert(pid_).second;
  }

  SnapshotTaker& taker_;
  uint32_t pid_;
};

std::string SnapshotTaker::recording_trace(const std::string& id_or_name) const {
  const storage::TraceInfo trace = store_.trace(id_or_name);
  if (records_this_machine(trace)) return trace.id;
  throw Error(ErrorCode::kConflict,
              fmt::format("The trace {} is not recording this machine, so no snapshot can be added to it.", trace.name),
              "Use the trace live, or start a session with the profile heap and use its trace.");
}

api::TakenSnapshot SnapshotTaker::take(const std::string& trace, const Target& target, Progress& progress) {
  const Turn turn(*this, target.pid, progress);
  const std::string id = recording_trace(trace);
  // A 32-bit process cannot be asked, but it answers the provider if its tracking is on.
  if (!target.is_32_bit && !tracking_.is_on(target, progress)) throw not_tracking(target);

  const std::optional<storage::SnapshotInfo> logged = through_provider(id, target, progress);
  if (logged && has_all_arrived(*logged)) return {*logged};
  try {
    return {by_query(id, target, progress), true};
  } catch (const Error& error) {
    if (!logged || error.code() == ErrorCode::kCancelled) throw;
    return {*logged};
  }
}

std::optional<storage::SnapshotInfo> SnapshotTaker::through_provider(const std::string& trace, const Target& target,
                                                                     Progress& progress) const {
  Arrivals arrivals(store_, trace, target.pid, progress);
  try {
    live_.trigger(trace, target.pid);
  } catch (const Error& error) {
    log::info(fmt::format("No heap snapshot of {} comes through the provider. {}", target.label(), error.detail()));
    return std::nullopt;
  }
  return arrivals.wait([](uint32_t instance) { return instance < kFirstOwnInstance; }, live_.patience);
}

storage::SnapshotInfo SnapshotTaker::by_query(const std::string& trace, const Target& target, Progress& progress) {
  const ByteBuffer stream = tracking_.fetch_stream(target, progress);
  const uint32_t instance = next_instance_++ | kFirstOwnInstance;
  Arrivals arrivals(store_, trace, target.pid, progress);

  std::vector<writers::OwnedEvent> batch;
  const auto store_batch = [&] {
    progress.check();
    live_.add_events(trace, std::vector<Event>(batch.begin(), batch.end()));
    batch.clear();
  };
  writers::write_snapshot_events(MemorySource(stream), {.pid = target.pid, .instance = instance},
                                 [&](const writers::OwnedEvent& event) {
                                   if (batch.size() == kEventsPerBatch) store_batch();
                                   batch.push_back(event);
                                 });
  store_batch();

  std::optional<storage::SnapshotInfo> stored = arrivals.look([instance](uint32_t found) { return found == instance; });
  if (stored) return std::move(*stored);
  throw Error(ErrorCode::kDiskFull, fmt::format("The heap snapshot of {} was taken but not kept.", target.label()),
              "Free some disk space, or use a session with a larger max_bytes.");
}

}  // namespace etwlens::capture
