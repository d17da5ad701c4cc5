#pragma once

#include <vector>

#include "storage/queries/heap/diff.h"

namespace etwlens::testing {

// As the target names them, or the base if the stack has no blocks left.
inline std::vector<heap::Frame> frames_of_row(const storage::HeapDiff& diff, size_t index) {
  const heap::DiffRow& row = diff.rows.at(index);
  return (row.is_in_target() ? diff.target : diff.base).content.frames(row.stack);
}

}  // namespace etwlens::testing
