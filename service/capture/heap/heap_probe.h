#pragma once

#include "api/heap_control.h"
#include "service/capture/heap/schedules.h"

namespace etwlens::capture {

// Heap tracking, snapshots and schedules as the routes see them.
class HeapProbe final : public api::HeapControl {
 public:
  HeapProbe(const ProbeSystem& system, storage::Store& store, HeapTracking& tracking, LiveTraces live)
      : system_(system), tracking_(tracking), taker_(store, tracking, std::move(live)), schedules_(system, taker_) {}

  api::TrackedHeap track_process(uint32_t pid, Progress& progress) override;
  void untrack_process(uint32_t pid, Progress& progress) override;
  api::TrackedHeap track_image(const std::string& image, api::HeapTrackingKind kind, bool persist) override;
  void untrack_image(const std::string& image, api::HeapTrackingKind kind) override;
  std::vector<api::TrackedHeap> tracked() override;

  api::TakenSnapshot take_snapshot(const std::string& trace, uint32_t pid, Progress& progress) override;

  api::SnapshotSchedule schedule(const std::string& trace, uint32_t pid, Nanos interval, uint32_t count,
                                 Progress& progress) override;
  std::vector<api::SnapshotSchedule> schedules() override;
  api::SnapshotSchedule find_schedule(const std::string& id) override;
  api::SnapshotSchedule cancel_schedule(const std::string& id) override;

 private:
  std::string trace_for_snapshots(const std::string& trace) const;

  ProbeSystem system_;
  HeapTracking& tracking_;
  SnapshotTaker taker_;
  SnapshotSchedules schedules_;
};

}  // namespace etwlens::capture
