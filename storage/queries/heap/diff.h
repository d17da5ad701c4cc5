#pragma once

#include <string>
#include <vector>

#include "decoder/heap/diff.h"
#include "storage/queries/heap/snapshots.h"

namespace etwlens::storage {

struct HeapDiff {
  LoadedSnapshot base;
  LoadedSnapshot target;
  std::vector<heap::DiffRow> rows;
  std::vector<std::string> warnings;
};

HeapDiff diff_snapshots(LoadedSnapshot base, LoadedSnapshot target);

}  // namespace etwlens::storage
