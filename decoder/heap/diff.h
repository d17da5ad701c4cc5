#pragma once

#include <string>
#include <vector>

#include "decoder/heap/snapshot.h"

namespace etwlens::heap {

struct DiffRow {
  Usage delta() const { return target - base; }
  // Whether `stack` is an index of the target snapshot. If not, all its blocks are gone, and it is one of the base.
  bool is_in_target() const { return target.blocks > 0; }

  StackIndex stack = kNoStack;
  Usage base;
  Usage target;
};

struct Diff {
  // Each stack whose bytes or blocks changed, largest growth first. kNoStack and kUnknownStack are stacks like any
  // other, so the rows add up to the difference of the totals.
  std::vector<DiffRow> rows;
  std::vector<std::string> warnings;
};

Diff diff(const Snapshot& base, const Snapshot& target);

}  // namespace etwlens::heap
