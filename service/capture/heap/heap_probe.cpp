#include "service/capture/heap/heap_probe.h"

#include "service/capture/heap/stack_traces.h"

namespace etwlens::capture {
namespace {

constexpr std::string_view kAlwaysOnTrace = "live";

}  // namespace

api::TrackedHeap HeapProbe::track_process(uint32_t pid, Progress& progress) {
  return tracking_.track(tracking_.find_process(pid), progress);
}

void HeapProbe::untrack_process(uint32_t pid, Progress& progress) {
  tracking_.untrack(tracking_.find_process(pid), progress);
}

api::TrackedHeap HeapProbe::track_image(const std::string& image, api::HeapTrackingKind kind, bool persist) {
  return tracking_.track_image(image, kind, persist);
}

void HeapProbe::untrack_image(const std::string& image, api::HeapTrackingKind kind) {
  tracking_.untrack_image(image, kind);
}

std::vector<api::TrackedHeap> HeapProbe::tracked() {
  return tracking_.list();
}

api::TakenSnapshot HeapProbe::take_snapshot(const std::string& trace, uint32_t pid, Progress& progress) {
  const std::string lasting_name = trace_for_snapshots(trace);
  return taker_.take(lasting_name, tracking_.find_process(pid), progress);
}

api::SnapshotSchedule HeapProbe::schedule(const std::string& trace, uint32_t pid, Nanos interval, uint32_t count,
                                          Progress& progress) {
  const std::string lasting_name = trace_for_snapshots(trace);
  const Target target = tracking_.find_process(pid);
  if (!target.is_32_bit && !tracking_.is_on(target, progress)) throw not_tracking(target);
  return schedules_.add(lasting_name, target, interval, count);
}

std::vector<api::SnapshotSchedule> HeapProbe::schedules() {
  require_heap_tracking(system_);
  return schedules_.list();
}

api::SnapshotSchedule HeapProbe::find_schedule(const std::string& id) {
  require_heap_tracking(system_);
  return schedules_.find(id);
}

api::SnapshotSchedule HeapProbe::cancel_schedule(const std::string& id) {
  require_heap_tracking(system_);
  return schedules_.cancel(id);
}

// A schedule follows the always-on session from one trace to the next, but not "latest" to another session.
std::string HeapProbe::trace_for_snapshots(const std::string& trace) const {
  if (trace != kAlwaysOnTrace) return taker_.recording_trace(trace);
  require_heap_tracking(system_);
  taker_.recording_trace(trace);
  return trace;
}

}  // namespace etwlens::capture
