#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "decoder/base/progress.h"
#include "decoder/heap/verdict.h"

namespace etwlens::heap {

// Stacks times snapshots: 64 snapshots of 130,000 stacks.
constexpr size_t kMaxSeriesCells = 8U << 20;

struct SizeCount {
  uint64_t size = 0;
  int64_t blocks = 0;
};

struct Finding {
  size_t origin = 0;            // the last snapshot in which the stack has blocks
  StackIndex stack = kNoStack;  // its index there
  History history;
  std::vector<SizeCount> usual_sizes;  // the commonest few there
  Judgement judgement;
};

struct Findings {
  std::vector<Finding> stacks;  // each that ever has blocks, gravest first
  std::vector<std::string> warnings;
};

// Gives the heaps of the snapshot with that index.
using BlockLoader = std::function<std::vector<Heap>(size_t index)>;

// Judges every stack of two or more snapshots, oldest first. They need not hold their blocks: `load` is asked for one
// snapshot's at a time, so that memory does not grow with the series. If it is null, only totals are used.
Findings judge_series(std::span<const Snapshot* const> snapshots, const BlockLoader& load, const Progress& progress);

}  // namespace etwlens::heap
