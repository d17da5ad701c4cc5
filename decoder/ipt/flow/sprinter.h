#pragma once

#include "decoder/ipt/flow/branch_batch.h"
#include "decoder/ipt/flow/run_planner.h"
#include "decoder/ipt/flow/segment.h"
#include "decoder/ipt/flow/walker.h"

namespace etwlens::ipt {

// The fast way through ordinary stretches of a trace: it takes a run at a time from a table. It stops before
// anything else, and leaves the state just as the Walker would have.
class Sprinter {
 public:
  Sprinter(BlockCache& cache, SegmentListener& listener)
      : cache_(cache), listener_(listener), table_(cache.store().borrow_runs()) {}
  Sprinter(const Sprinter&) = delete;
  Sprinter& operator=(const Sprinter&) = delete;
  ~Sprinter() { cache_.store().return_runs(std::move(table_)); }

  void sprint(WalkState& state, const Progress& progress);

 private:
  static constexpr size_t kPathSize = 1024;
  static constexpr size_t kLeastBatchBytes = 32;

  // Returns whether it used the whole batch.
  bool follow_batch(WalkState& state);
  void follow_known_runs(WalkState& state);
  bool follow_new_run(WalkState& state);
  void flush();

  BlockCache& cache_;
  SegmentListener& listener_;
  std::unique_ptr<RunTable> table_;
  BranchBatch batch_;
  // Grows while batches are used whole, so that little is read in vain where the walk stops often.
  size_t batch_bytes_ = BranchBatch::kMaxBytes;

  Mode mode_ = Mode::k64Bit;
  RunRow row_ = kNoRow;  // also after a return whose call did not know the row
  uint32_t position_ = 0;
  size_t target_ = 0;
  // Looked up ahead, as those look-ups need not wait for each other. The batch's end has none.
  std::array<RunRow, BranchBatch::kMaxTargets + 1> target_rows_{};

  std::array<RunRow, kPathSize + Run::kMaxBlocks> path_{};
  std::array<const Block*, kPathSize + Run::kMaxBlocks> blocks_{};  // the same, for the listener
  size_t path_size_ = 0;
  uint64_t instructions_ = 0;
};

}  // namespace etwlens::ipt
