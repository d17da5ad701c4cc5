#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "decoder/base/progress.h"
#include "storage/queries/heap/snapshots.h"

namespace etwlens::api {

enum class HeapTrackingKind : uint8_t { kSnapshots, kEvents };

// One running process, or every process that starts from now on with that image name.
struct TrackedHeap {
  std::optional<uint32_t> pid;
  std::string image;
  HeapTrackingKind kind = HeapTrackingKind::kSnapshots;
  bool persist = false;
  bool was_on = false;  // before the call that gave this
  bool is_ours = true;  // etwlens turned it on, and will turn it off
};

struct TakenSnapshot {
  storage::SnapshotInfo info;
  bool by_query = false;  // and not through the provider
};

struct SnapshotSchedule {
  enum class State : uint8_t { kRunning, kDone, kCancelled, kFailed };

  std::string id;
  std::string trace;
  uint32_t pid = 0;
  Nanos interval = 0;
  uint32_t count = 0;
  State state = State::kRunning;
  std::vector<std::string> snapshots;
  std::optional<Error> failure;
};

constexpr uint32_t kMaxScheduledSnapshots = 10'000;
constexpr Nanos kMinSnapshotInterval = kNanosPerSecond;
constexpr Nanos kMaxSnapshotInterval = kNanosPerSecond * 60 * 60 * 24 * 7;

// The heaps of this machine's processes. Any thread may call. Where there is no Windows, each throws kUnsupported.
class HeapControl {
 public:
  virtual ~HeapControl() = default;

  virtual TrackedHeap track_process(uint32_t pid, Progress& progress) = 0;
  virtual void untrack_process(uint32_t pid, Progress& progress) = 0;
  virtual TrackedHeap track_image(const std::string& image, HeapTrackingKind kind, bool persist) = 0;
  virtual void untrack_image(const std::string& image, HeapTrackingKind kind) = 0;
  // What etwlens turned on.
  virtual std::vector<TrackedHeap> tracked() = 0;

  // Returns once the snapshot is stored in the trace, which must be recording.
  virtual TakenSnapshot take_snapshot(const std::string& trace, uint32_t pid, Progress& progress) = 0;

  // The first snapshot is taken at once.
  virtual SnapshotSchedule schedule(const std::string& trace, uint32_t pid, Nanos interval, uint32_t count,
                                    Progress& progress) = 0;
  // Oldest first, with the latest that have ended.
  virtual std::vector<SnapshotSchedule> schedules() = 0;
  virtual SnapshotSchedule find_schedule(const std::string& id) = 0;
  virtual SnapshotSchedule cancel_schedule(const std::string& id) = 0;
};

}  // namespace etwlens::api
