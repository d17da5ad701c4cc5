#pragma once

#include <list>
#include <optional>

#include "service/base/background.h"
#include "service/capture/heap/snapshot_taker.h"

namespace etwlens::capture {

constexpr size_t kMaxRunningSchedules = 16;
constexpr size_t kEndedSchedulesKept = 64;

// Takes snapshots at intervals, with a thread for each schedule. Any thread may call.
class SnapshotSchedules {
 public:
  SnapshotSchedules(ProbeSystem system, SnapshotTaker& taker) : system_(std::move(system)), taker_(taker) {}
  ~SnapshotSchedules();

  // `trace` is looked up for each snapshot.
  api::SnapshotSchedule add(const std::string& trace, const Target& target, Nanos interval, uint32_t count);
  std::vector<api::SnapshotSchedule> list() const;
  // Both throw kNotFound.
  api::SnapshotSchedule find(const std::string& id);
  api::SnapshotSchedule cancel(const std::string& id);

 private:
  struct Entry {
    api::SnapshotSchedule schedule;
    std::optional<Background> worker;

    void cancel();  // under the mutex
  };

  void run(api::SnapshotSchedule& schedule, const Target& target, Background& self);
  void take_all(api::SnapshotSchedule& schedule, const Target& target, Background& self);
  Entry& entry_of(const std::string& id);  // under the mutex

  ProbeSystem system_;
  SnapshotTaker& taker_;
  mutable std::mutex mutex_;  // for the list, and each schedule's state, snapshots and failure
  std::list<Entry> entries_;
};

}  // namespace etwlens::capture
