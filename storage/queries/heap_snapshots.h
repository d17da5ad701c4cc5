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
  uint64_t committed = 0;
  size_t heaps = 0;
};

// A heap snapshot of a trace, without its stacks and blocks.
struct SnapshotInfo {
  bool is_complete() const { return problem.empty(); }

  std::string id;  // the trace's id and that of the snapshot's first event
  std::string trace;
  bool made_up = false;
  FileTime time;
  std::optional<ProcessId> process;
  std::string process_name;
  heap::Assembly assembly;
  std::optional<SnapshotTotals> totals;  // of what can be read; none if the stream is refused
  std::string problem;
};

// Oldest first. It reads every stream but those that `known`, an earlier answer, describes.
std::vector<SnapshotInfo> find_snapshots(TraceReader& reader, std::span<const SnapshotInfo> known = {});
// Of one process, from the events that were stored after `after`. Oldest first.
std::vector<SnapshotInfo> find_later_snapshots(TraceReader& reader, uint32_t pid, EventId after);
// The part of a snapshot's id that names its trace.
std::string trace_of_snapshot(const std::string& id);

// The raw stream, in pieces.
void read_snapshot_stream(TraceReader& reader, const SnapshotInfo& info, const std::function<void(Bytes)>& sink);
// With the modules of its moment. Throws if the stream is of an unknown version or too large.
heap::Snapshot load_snapshot(TraceReader& reader, const SnapshotInfo& info);

}  // namespace etwlens::storage
