#pragma once

#include <string>
#include <vector>

#include "decoder/heap/diff.h"
#include "storage/queries/heap/snapshots.h"

namespace etwlens::storage {

struct HeapDiff {
  // As the target names them, or the base if the stack has no blocks left.
  std::vector<heap::Frame> frames_of(const heap::DiffRow& row) const;

  LoadedSnapshot base;
  LoadedSnapshot target;
  std::vector<heap::DiffRow> rows;
  std::vector<std::string> warnings;
};

HeapDiff diff_snapshots(LoadedSnapshot base, LoadedSnapshot target);

}  // namespace etwlens::storage
