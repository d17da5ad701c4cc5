#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "decoder/heap/assembly.h"
#include "decoder/heap/snapshot.h"
#include "storage/trace/trace_reader.h"

namespace etwlens::storage {

// Far above a snapshot a minute for a month.
constexpr size_t kMaxSnapshots = 100'000;

struct SnapshotTotals {
  heap::Usage live;
  std::optional<uint64_t> committed;
  std::optional<uint64_t> overhead;
  std::optional<size_t> heaps;
};

// A heap snapshot of a trace, without its stacks and blocks.
struct SnapshotInfo {
  bool is_complete() const { return problem.empty(); }

  std::string id;  // the trace's id, and what finds the snapshot in it
  std::string trace;
  bool made_up = false;
  heap::Source source = heap::Source::kStream;
  Nanos ts = 0;                  // without a time, it only orders the snapshots of a trace
  std::optional<FileTime> time;  // a raw stream and a UMDH diff have none
  uint32_t pid = kNoId;
  std::optional<ProcessId> process;
  std::string process_name;
  heap::Assembly assembly;               // the events that hold a stream or a UMDH file
  std::optional<SnapshotTotals> totals;  // of what can be read; none if the stream is refused
  std::string problem;
};

struct LoadedSnapshot {
  SnapshotInfo info;
  heap::Snapshot content;
};

SnapshotTotals totals_of(const heap::Snapshot& snapshot);

// Oldest first. It reads every stream but those that `known`, an earlier answer, describes.
std::vector<SnapshotInfo> find_snapshots(TraceReader& reader, std::span<const SnapshotInfo> known = {});
// Of one process, from the events that were stored after `after`. Oldest first.
std::vector<SnapshotInfo> find_later_snapshots(TraceReader& reader, uint32_t pid, EventId after);

// `key` finds the snapshot within the trace, and holds no minus sign.
std::string snapshot_id(const std::string& trace, const std::string& key);
// The part of a snapshot's id that names its trace.
std::string trace_of_snapshot(const std::string& id);

// The raw stream or the UMDH file, in pieces.
void read_snapshot_stream(TraceReader& reader, const SnapshotInfo& info, const std::function<void(Bytes)>& sink);
// With the modules of its moment. Throws if the stream is of an unknown version or too large.
heap::Snapshot load_snapshot(TraceReader& reader, const SnapshotInfo& info);

// Blocks outlive the library that leaked them, so an unloaded module still names its addresses until another takes
// them.
std::vector<heap::Module> modules_at(const ModuleTimeline& timeline, ProcessId process, Nanos ts);

}  // namespace etwlens::storage
