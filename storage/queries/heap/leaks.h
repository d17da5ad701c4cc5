#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "decoder/heap/report.h"
#include "storage/queries/heap/catalog.h"

namespace etwlens::storage {

// Far above the five to ten that settle a verdict.
constexpr size_t kMaxSeriesLength = 64;

// A series of snapshots with the verdict on each stack.
struct HeapLeaks {
  // It borrows from this.
  heap::Report report() const;
  // From the first snapshot to the last, if they have times and are of one process.
  std::optional<Nanos> duration() const;

  std::vector<LoadedSnapshot> snapshots;  // oldest first, without their blocks
  heap::Findings findings;
};

// The snapshots are judged in the order of their times, or in the order given if one has none. Of more than
// kMaxSeriesLength, that many are picked evenly. Throws kInvalidArgument for fewer than two.
HeapLeaks find_leaks(HeapCatalog& heaps, std::vector<SnapshotInfo> series, Incomplete incomplete, Progress& progress);

// Parts one trace's snapshots by process and source, since only like can be compared with like.
std::vector<std::vector<SnapshotInfo>> split_into_series(std::span<const SnapshotInfo> snapshots);

}  // namespace etwlens::storage
