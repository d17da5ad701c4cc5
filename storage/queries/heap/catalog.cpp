#include "storage/queries/heap/catalog.h"

#include <algorithm>

#include <fmt/core.h>

#include "storage/queries/heap/leaks.h"
#include "storage/queries/heap/replay.h"
#include "storage/store.h"

namespace etwlens::storage {
namespace {

void require_whole(const SnapshotInfo& info, const std::string& flaw, Incomplete incomplete) {
  if (flaw.empty() || incomplete == Incomplete::kAllow) return;
  const bool is_text = info.source == heap::Source::kUmdhLog || info.source == heap::Source::kUmdhDiff;
  throw Error(ErrorCode::kConflict, fmt::format("Snapshot {} is incomplete. {}", info.id, flaw),
              fmt::format("Choose another snapshot, or pass allow_incomplete=true to use the part that can be read. {}",
                          is_text ? "Import the file whole, as UMDH wrote it."
                                  : "Larger ETW buffers keep events from being lost."));
}

// A snapshot that is still being recorded grows, and a replayed one changes as events arrive or expire.
std::string revision_of(const SnapshotInfo& info) {
  const heap::Usage live = info.totals.value_or(SnapshotTotals()).live;
  return fmt::format("{},{},{},{};", info.assembly.size, live.blocks, live.bytes, info.problem);
}

}  // namespace

template <typename Value, typename Make>
std::shared_ptr<const Value> HeapCatalog::remembered(Cache<Value>& cache, const std::string& key,
                                                     const std::string& revision, const Make& make) {
  std::shared_ptr<Slot<Value>> slot;
  {
    const std::lock_guard lock(mutex_);
    slot = cache.get(key, [] { return std::make_shared<Slot<Value>>(); });
  }
  const std::lock_guard lock(slot->mutex);
  if (!slot->value || slot->revision != revision) {
    slot->value = std::make_shared<const Value>(make(slot->value.get()));
    slot->revision = revision;
  }
  return slot->value;
}

std::shared_ptr<const std::vector<SnapshotInfo>> HeapCatalog::list(const std::string& trace, Progress& progress) {
  TraceReader reader = store_.read(trace, progress);
  return list(reader);
}

std::shared_ptr<const std::vector<SnapshotInfo>> HeapCatalog::list(TraceReader& reader) {
  const std::string revision = reader.index().stream_revision(Stream::kHeapSnapshots);
  return remembered(listings_, reader.info().id, revision, [&](const std::vector<SnapshotInfo>* earlier) {
    return earlier != nullptr ? find_snapshots(reader, *earlier) : find_snapshots(reader);
  });
}

SnapshotInfo HeapCatalog::find(const std::string& id, Progress& progress) {
  const std::string trace = trace_of_snapshot(id);
  const std::vector<TraceInfo> traces = store_.traces();
  if (std::any_of(traces.begin(), traces.end(), [&trace](const TraceInfo& info) { return info.id == trace; })) {
    if (const std::optional<ReplayPoint> point = replay_point_of(id)) {
      TraceReader reader = store_.read(trace, progress);
      return *remembered(replays_, id, std::to_string(reader.info().revision),
                         [&](const SnapshotInfo* /*earlier*/) { return replay_snapshot(reader, *point).info; });
    }
    const auto snapshots = list(trace, progress);
    for (const SnapshotInfo& info : *snapshots) {
      if (info.id == id) return info;
    }
  }
  throw Error(ErrorCode::kNotFound, fmt::format("There is no heap snapshot \"{}\".", id),
              "Use an id that GET /api/v1/traces/TRACE/heap/snapshots lists.");
}

LoadedSnapshot HeapCatalog::load(const SnapshotInfo& info, Incomplete incomplete, Progress& progress) {
  if (info.totals) require_whole(info, info.problem, incomplete);
  TraceReader reader = store_.read(info.trace, progress);
  const std::optional<ReplayPoint> point = replay_point_of(info.id);
  if (!point) return {info, load_snapshot(reader, info)};
  LoadedSnapshot replayed = replay_snapshot(reader, *point);
  require_whole(replayed.info, replayed.info.problem, incomplete);  // events may have expired since `info` was made
  return replayed;
}

std::shared_ptr<const HeapDiff> HeapCatalog::diff(const std::string& base, const std::string& target,
                                                  Incomplete incomplete, Progress& progress) {
  const SnapshotInfo base_info = find(base, progress);
  const SnapshotInfo target_info = find(target, progress);
  for (const SnapshotInfo* const info : {&base_info, &target_info}) {
    // One without totals is refused as it is loaded, for its own reason.
    if (info->totals) require_whole(*info, info->problem, incomplete);
  }
  const std::string revision = revision_of(base_info) + revision_of(target_info);
  return remembered(diffs_, base + ',' + target, revision, [&](const HeapDiff* /*earlier*/) {
    return diff_snapshots(load_without_blocks(base_info, progress), load_without_blocks(target_info, progress));
  });
}

std::shared_ptr<const HeapLeaks> HeapCatalog::leaks(std::vector<SnapshotInfo> series, Incomplete incomplete,
                                                    Progress& progress) {
  std::string key = incomplete == Incomplete::kAllow ? "any" : "whole";
  std::string revision;
  for (const SnapshotInfo& info : series) {
    key.append(",").append(info.id);
    revision += revision_of(info);
  }
  return remembered(leaks_, key, revision, [&](const HeapLeaks* /*earlier*/) {
    return find_leaks(*this, std::move(series), incomplete, progress);
  });
}

void HeapCatalog::read_stream(const std::string& id, Incomplete incomplete, const std::function<void(Bytes)>& sink,
                              Progress& progress) {
  const SnapshotInfo info = find(id, progress);
  if (replay_point_of(id)) {
    throw Error(ErrorCode::kConflict, fmt::format("Snapshot {} is replayed from events, so it has no stream.", id),
                "List the trace's events instead.");
  }
  require_whole(info, info.assembly.flaw, incomplete);
  TraceReader reader = store_.read(info.trace, progress);
  read_snapshot_stream(reader, info, sink);
}

LoadedSnapshot HeapCatalog::load_without_blocks(const SnapshotInfo& info, Progress& progress) {
  LoadedSnapshot loaded = load(info, Incomplete::kAllow, progress);
  for (heap::Heap& heap : loaded.content.heaps) heap.blocks = std::vector<heap::Block>();
  return loaded;
}

}  // namespace etwlens::storage
