#pragma once

#include "decoder/ipt/flow/block_cache.h"
#include "decoder/ipt/flow/run_table.h"

namespace etwlens::ipt {

// What the trace holds next.
struct BranchesAhead {
  uint64_t bits = 0;  // the oldest lowest
  uint32_t bit_count = 0;
  bool has_target = false;  // after those bits
};

struct PlannedRun {
  Run run;
  RunMove move;
};

// Works out the run from a row's block, and adds it to the table if it holds wherever those bits come. It has no
// blocks if the next step is not an ordinary one, as where code is missing or does not fit.
PlannedRun plan_run(BlockCache& cache, RunTable& table, RunRow row, const BranchesAhead& ahead);

}  // namespace etwlens::ipt
