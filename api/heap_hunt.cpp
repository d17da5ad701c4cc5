#include "api/heap_hunt.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include <fmt/core.h>

#include "api/log.h"

namespace etwlens::api {
namespace {

constexpr std::chrono::milliseconds kPollInterval{50};

// The list knows each process by its time of creation, so a pid that has passed to another is not in it.
bool is_tracked_by_us(HeapControl& heaps, uint32_t pid) {
  return std::ranges::any_of(heaps.tracked(), [pid](const TrackedHeap& tracked) { return tracked.pid == pid; });
}

// Gives the failure, if there is one.
std::optional<Error> turn_off(HeapControl& heaps, uint32_t pid) {
  try {
    Progress uncancelled;
    if (is_tracked_by_us(heaps, pid)) heaps.untrack_process(pid, uncancelled);
    return std::nullopt;
  } catch (const Error& error) {
    log::warning(fmt::format("Heap tracking may still be on in pid {} after a hunt. {}", pid, error.detail()));
    return error;
  }
}

SnapshotSchedule run_schedule(HeapControl& heaps, const HuntPlan& plan, Progress& progress) {
  SnapshotSchedule schedule = heaps.schedule(plan.trace, plan.pid, plan.interval, plan.count, progress);
  try {
    for (; schedule.state == SnapshotSchedule::State::kRunning; schedule = heaps.find_schedule(schedule.id)) {
      progress.report(schedule.snapshots.size(), plan.count + 1);  // the verdicts are the last step
      std::this_thread::sleep_for(kPollInterval);
    }
  } catch (...) {
    heaps.cancel_schedule(schedule.id);
    throw;
  }
  if (schedule.state == SnapshotSchedule::State::kCancelled) {
    schedule.failure = Error(ErrorCode::kCancelled, "The hunt's schedule was cancelled.", "Start the hunt again.");
  }
  if (schedule.failure && schedule.snapshots.size() < 2) throw Error(*schedule.failure);
  return schedule;
}

}  // namespace

HuntOutcome take_hunt_snapshots(HeapControl& heaps, const HuntPlan& plan, Progress& progress) {
  const bool stays_on = is_tracked_by_us(heaps, plan.pid);
  const auto finish = [&] { return stays_on ? std::nullopt : turn_off(heaps, plan.pid); };
  SnapshotSchedule schedule;
  try {
    heaps.track_process(plan.pid, progress);
    schedule = run_schedule(heaps, plan, progress);
  } catch (...) {
    finish();
    throw;
  }
  return {std::move(schedule.snapshots), std::move(schedule.failure), finish()};
}

}  // namespace etwlens::api
