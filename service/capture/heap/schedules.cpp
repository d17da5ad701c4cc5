#include "service/capture/heap/schedules.h"

#include <algorithm>

#include <fmt/core.h>

#include "api/log.h"
#include "api/routing/problem.h"
#include "storage/os/process.h"

namespace etwlens::capture {
namespace {

using ScheduleState = api::SnapshotSchedule::State;
using SteadyClock = std::chrono::steady_clock;

constexpr size_t kScheduleIdBytes = 6;
constexpr std::chrono::nanoseconds kExitCheckInterval = std::chrono::seconds(1);

}  // namespace

void SnapshotSchedules::Entry::cancel() {
  if (schedule.state == ScheduleState::kRunning) schedule.state = ScheduleState::kCancelled;
  worker->cancel();
}

// All at once, before any is waited for.
SnapshotSchedules::~SnapshotSchedules() {
  const std::lock_guard lock(mutex_);
  for (Entry& entry : entries_) entry.cancel();
}

api::SnapshotSchedule SnapshotSchedules::add(const std::string& trace, const Target& target, Nanos interval,
                                             uint32_t count) {
  std::list<Entry> dropped;  // its thread is joined once the mutex is free
  const std::lock_guard lock(mutex_);
  const auto is_running = [](const Entry& entry) { return entry.schedule.state == ScheduleState::kRunning; };
  const auto running = static_cast<size_t>(std::ranges::count_if(entries_, is_running));
  if (running >= kMaxRunningSchedules) {
    throw Error(ErrorCode::kTooLarge, fmt::format("At most {} schedules run at once.", kMaxRunningSchedules),
                "Cancel one with DELETE /api/v1/heap/schedules/{id}.");
  }
  if (entries_.size() - running >= kEndedSchedulesKept) {
    dropped.splice(dropped.end(), entries_, std::ranges::find_if_not(entries_, is_running));
  }

  std::list<Entry> added(1);
  api::SnapshotSchedule& schedule = added.front().schedule;
  schedule = {'s' + os::random_hex(kScheduleIdBytes), trace, target.pid, interval, count};
  added.front().worker.emplace([this, &schedule, target](Background& self) { run(schedule, target, self); });
  entries_.splice(entries_.end(), added);
  return schedule;
}

std::vector<api::SnapshotSchedule> SnapshotSchedules::list() const {
  const std::lock_guard lock(mutex_);
  std::vector<api::SnapshotSchedule> all;
  for (const Entry& entry : entries_) all.push_back(entry.schedule);
  return all;
}

api::SnapshotSchedule SnapshotSchedules::find(const std::string& id) {
  const std::lock_guard lock(mutex_);
  return entry_of(id).schedule;
}

api::SnapshotSchedule SnapshotSchedules::cancel(const std::string& id) {
  const std::lock_guard lock(mutex_);
  Entry& entry = entry_of(id);
  entry.cancel();
  return entry.schedule;
}

void SnapshotSchedules::run(api::SnapshotSchedule& schedule, const Target& target, Background& self) {
  std::optional<Error> failure;
  try {
    take_all(schedule, target, self);
  } catch (const std::exception&) {
    failure = api::current_error();
  }
  // The progress does not tell whether it was cancelled on request: a trace also cancels its readers.
  const std::lock_guard lock(mutex_);
  if (schedule.state != ScheduleState::kRunning) return;
  if (failure) log::warning(fmt::format("The heap snapshots of {} ended early. {}", target.label(), failure->detail()));
  schedule.state = failure ? ScheduleState::kFailed : ScheduleState::kDone;
  schedule.failure = failure;
}

void SnapshotSchedules::take_all(api::SnapshotSchedule& schedule, const Target& target, Background& self) {
  SteadyClock::time_point due = SteadyClock::now();
  for (uint32_t taken = 0; taken < schedule.count; ++taken) {
    require_running(*system_, target);
    for (auto now = SteadyClock::now(); now < due; now = SteadyClock::now()) {
      self.sleep_for(std::min<std::chrono::nanoseconds>(due - now, kExitCheckInterval));
      self.progress().check();
      require_running(*system_, target);
    }
    // From each start, so that the time asleep or a slow snapshot is not made up for with a burst.
    due = SteadyClock::now() + std::chrono::nanoseconds(schedule.interval);
    const std::string id = taker_.take(schedule.trace, target, self.progress()).info.id;
    const std::lock_guard lock(mutex_);
    schedule.snapshots.push_back(id);
  }
}

SnapshotSchedules::Entry& SnapshotSchedules::entry_of(const std::string& id) {
  for (Entry& entry : entries_) {
    if (entry.schedule.id == id) return entry;
  }
  throw Error(ErrorCode::kNotFound, fmt::format("There is no schedule \"{}\".", id),
              "Use an id that GET /api/v1/heap/schedules lists. Schedules end with the service.");
}

}  // namespace etwlens::capture
