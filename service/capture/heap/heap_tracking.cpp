#include "service/capture/heap/heap_tracking.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "service/capture/heap/stack_traces.h"

namespace etwlens::capture {
namespace {

auto is_change_of(const std::string& image, api::HeapTrackingKind kind) {
  return [&image, kind](const ImageChange& change) {
    return change.kind == kind && equals_ignoring_case(change.image, image);
  };
}

auto is_same_as(const Target& target) {
  return [&target](const Target& other) { return other.is(target); };
}

void require_room(size_t count, size_t limit, std::string_view things) {
  if (count < limit) return;
  throw Error(ErrorCode::kTooLarge, fmt::format("etwlens tracks the heaps of at most {} {}.", limit, things),
              "Turn one off with DELETE /api/v1/heap/tracking.");
}

template <typename Step>
void attempt(HeapTracking::Undone& undone, const Step& step) {
  try {
    step();
  } catch (const Error& failure) {
    undone.failures.push_back(failure);
  }
}

}  // namespace

Target HeapTracking::find_process(uint32_t pid) const {
  const ProbeTables& system = require_heap_tracking(system_);
  require_snapshot_support(system);
  return find_target(system, pid);
}

api::TrackedHeap HeapTracking::track(const Target& target, const Progress& progress) {
  api::TrackedHeap tracked{.pid = target.pid, .image = target.name, .was_on = is_on(target, progress)};
  if (tracked.was_on) {
    tracked.is_ours = is_noted(target);
    return tracked;
  }
  note(target);
  try {
    calls_.run(target, options_.call_deadline, progress,
               [target](const ProbeTables& system) { set_tracking(system, target, true); });
  } catch (const Error& error) {
    // An abandoned call may yet succeed.
    if (error.code() != ErrorCode::kDeadline && error.code() != ErrorCode::kCancelled) forget(target);
    throw;
  }
  return tracked;
}

void HeapTracking::untrack(const Target& target, const Progress& progress) {
  turn_off(target, options_.call_deadline, progress);
}

bool HeapTracking::is_on(const Target& target, const Progress& progress) const {
  return calls_.run(target, options_.call_deadline, progress,
                    [target](const ProbeTables& system) { return is_tracking(system, target); });
}

ByteBuffer HeapTracking::fetch_stream(const Target& target, const Progress& progress) const {
  return calls_.run(target, options_.fetch_deadline, progress,
                    [target](const ProbeTables& system) { return fetch_heap_stream(system, target); });
}

api::TrackedHeap HeapTracking::track_image(const std::string& image, api::HeapTrackingKind kind, bool persist) {
  const ProbeTables& system = require_heap_tracking(system_);
  const std::string name = checked_image_name(image);
  if (kind == api::HeapTrackingKind::kSnapshots) require_snapshot_support(system);

  const std::lock_guard lock(mutex_);
  const HeapJournal before = journal();
  const bool was_on = is_bit_set(system.registry, name, kind);
  HeapJournal after = before;
  auto change = std::ranges::find_if(after.images, is_change_of(name, kind));
  if (change == after.images.end()) {
    if (was_on) return {.image = name, .kind = kind, .persist = true, .was_on = true, .is_ours = false};
    require_room(after.images.size(), kMaxTrackedImages, "image names");
    change = after.images.insert(change, plan_change(system.registry, name, kind));
    // The key may be one that we made for the other kind.
    for (const ImageChange& earlier : before.images) {
      if (equals_ignoring_case(earlier.image, name) && !earlier.had_key) change->had_key = false;
    }
  }
  change->persist = persist;
  save(after);
  try {
    apply_change(system.registry, *change);
  } catch (const Error&) {
    save(before);
    throw;
  }
  return {.image = change->image, .kind = kind, .persist = persist, .was_on = was_on};
}

void HeapTracking::untrack_image(const std::string& image, api::HeapTrackingKind kind) {
  const ProbeTables& system = require_heap_tracking(system_);
  const std::string name = checked_image_name(image);
  const std::lock_guard lock(mutex_);
  const std::vector<ImageChange> changes = journal().images;
  if (const auto change = std::ranges::find_if(changes, is_change_of(name, kind)); change != changes.end()) {
    undo_image(*change);
  } else if (is_bit_set(system.registry, name, kind)) {
    throw Error(ErrorCode::kConflict, fmt::format("Something other than etwlens turned heap tracking on for {}.", name),
                fmt::format("Turn it off with that tool, or clear {}.", describe_bit(name, kind)));
  } else {
    throw Error(ErrorCode::kNotFound, fmt::format("That kind of heap tracking is not on for {}.", name),
                "Give an image and a kind that GET /api/v1/heap/tracking lists.");
  }
}

std::vector<api::TrackedHeap> HeapTracking::list() {
  const ProbeTables& system = require_heap_tracking(system_);
  const std::lock_guard lock(mutex_);
  std::vector<api::TrackedHeap> all;
  for (const Target& target : journal().processes) {
    if (!has_ended(system, target)) all.push_back({.pid = target.pid, .image = target.name});
  }
  for (const ImageChange& change : journal().images) {
    all.push_back({.image = change.image, .kind = change.kind, .persist = change.persist});
  }
  return all;
}

HeapTracking::Undone HeapTracking::undo(Persistent persistent) {
  if (!system_) return {};
  Undone undone;
  HeapJournal noted;
  {
    const std::lock_guard lock(mutex_);
    attempt(undone, [&] { noted = journal(); });
    for (const ImageChange& change : noted.images) {
      if (change.persist && persistent == Persistent::kKeep) continue;
      attempt(undone, [&] {
        undo_image(change);
        undone.changes.push_back(fmt::format("Cleared {}.", describe_bit(change.image, change.kind)));
      });
    }
  }
  const Undone in_processes = undo(noted.processes);
  std::ranges::copy(in_processes.changes, std::back_inserter(undone.changes));
  std::ranges::copy(in_processes.failures, std::back_inserter(undone.failures));
  return undone;
}

HeapTracking::Undone HeapTracking::undo(const std::vector<Target>& processes) {
  // All at once, so that those that hang use up no one else's time.
  std::vector<std::future<bool>> were_running;
  were_running.reserve(processes.size());
  for (const Target& target : processes) {
    were_running.push_back(std::async(std::launch::async, [this, &target] {
      const bool is_running = !has_ended(*system_, target);
      is_running ? turn_off(target, options_.undo_deadline, Progress()) : forget(target);
      return is_running;
    }));
  }
  Undone undone;
  for (size_t index = 0; index < processes.size(); ++index) {
    attempt(undone, [&] {
      if (!were_running[index].get()) return;
      undone.changes.push_back(fmt::format("Turned heap tracking off in {}.", processes[index].label()));
    });
  }
  return undone;
}

const HeapJournal& HeapTracking::journal() {
  if (!journal_) journal_ = read_heap_journal(options_.data_folder);
  return *journal_;
}

void HeapTracking::save(HeapJournal changed) {
  write_heap_journal(options_.data_folder, changed);
  journal_ = std::move(changed);
}

void HeapTracking::undo_image(const ImageChange& change) {
  undo_change(system_->registry, change);
  HeapJournal changed = journal();
  std::erase_if(changed.images, is_change_of(change.image, change.kind));
  save(std::move(changed));
}

bool HeapTracking::is_noted(const Target& target) {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(journal().processes, is_same_as(target));
}

void HeapTracking::note(const Target& target) {
  const std::lock_guard lock(mutex_);
  HeapJournal changed = journal();
  std::erase_if(changed.processes, [&](const Target& other) { return other.is(target) || has_ended(*system_, other); });
  require_room(changed.processes.size(), kMaxTrackedProcesses, "processes");
  changed.processes.push_back(target);
  save(std::move(changed));
}

void HeapTracking::forget(const Target& target) {
  const std::lock_guard lock(mutex_);
  HeapJournal changed = journal();
  if (std::erase_if(changed.processes, is_same_as(target)) > 0) save(std::move(changed));
}

void HeapTracking::turn_off(const Target& target, std::chrono::milliseconds allowed, const Progress& progress) {
  calls_.run(target, allowed, progress, [target](const ProbeTables& system) {
    if (is_tracking(system, target)) set_tracking(system, target, false);
  });
  forget(target);
}

}  // namespace etwlens::capture
