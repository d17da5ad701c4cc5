#include "decoder/ipt/flow/run_planner.h"

#include <utility>

namespace etwlens::ipt {
namespace {

constexpr size_t kMaxDirectChain = 64;

class RunPlanner {
 public:
  RunPlanner(BlockCache& cache, RunTable& table, const BranchesAhead& ahead, PlannedRun& plan)
      : cache_(cache), table_(table), ahead_(ahead), run_(plan.run), move_(plan.move) {}

  // Returns whether the run depends on nothing but its own bits.
  bool plan(RunRow first) {
    row_ = first;
    Outcome outcome = Outcome::kGoesOn;
    while (outcome == Outcome::kGoesOn && move_.blocks < Run::kMaxBlocks && move_.bits < RunTable::kKeyBits) {
      outcome = step();
    }
    if (move_.blocks == 0 || !finish()) move_.blocks = 0;
    return move_.blocks > 0 && outcome != Outcome::kEndsThisTime;
  }

 private:
  enum class Outcome : uint8_t { kGoesOn, kEnds, kEndsThisTime };

  const Block& block() const { return table_.block(row_); }
  bool has_bit() const { return move_.bits < ahead_.bit_count; }
  bool next_bit() const { return (ahead_.bits >> move_.bits & 1) != 0; }

  RunRow successor(RunRow row, bool taken) {
    if (const RunRow known = table_.link(row, taken); known != kNoRow) return known;
    const RunRow next = table_.row_of(cache_.successor(table_.block(row), taken));
    table_.link(row, taken) = next;
    return next;
  }

  Outcome step() {
    if (!has_bit() && !ahead_.has_target) return Outcome::kEndsThisTime;
    switch (block().branch) {
      case Branch::kConditional: return has_bit() ? go_to(successor(row_, next_bit()), 1) : Outcome::kEndsThisTime;
      case Branch::kReturn: return step_return();
      case Branch::kCall:
      case Branch::kIndirectCall: return step_call();
      default: return step_jump();
    }
  }

  Outcome step_jump() {
    if (is_direct(block().branch)) return go_to(successor(row_, true), 0);
    move_.end = RunEnd::kIndirectBranch;
    return leave(0);
  }

  Outcome step_call() {
    if (calls_ == Run::kMaxCalls) return Outcome::kEnds;
    const Outcome outcome = step_jump();
    if (outcome != Outcome::kEndsThisTime) run_.calls[calls_++] = run_.blocks[move_.blocks - 1];
    return outcome;
  }

  Outcome step_return() {
    if (!has_bit() && calls_ == 0) {
      move_.end = RunEnd::kUncompressedReturn;
      leave(0);
      return Outcome::kEndsThisTime;
    }
    if (!has_bit() || !next_bit()) return Outcome::kEndsThisTime;
    if (calls_ == 0) {
      move_.depth_change = -1;
      ++run_.returns;
      return leave(1);
    }
    const Outcome outcome = go_to(successor(run_.calls[calls_ - 1], false), 1);
    if (outcome == Outcome::kGoesOn) {
      --calls_;
      ++run_.returns;
    }
    return outcome;
  }

  Outcome go_to(RunRow row, uint8_t bits) {
    if (row == kNoRow) return Outcome::kEndsThisTime;
    leave(bits);
    row_ = row;
    return Outcome::kGoesOn;
  }

  Outcome leave(uint8_t bits) {
    run_.instructions += block().count;
    run_.blocks[move_.blocks++] = std::exchange(row_, kNoRow);
    move_.bits += bits;
    return Outcome::kEnds;
  }

  bool finish() {
    for (size_t index = 0; index < calls_; ++index) {
      run_.return_rows[index] = successor(run_.calls[index], false);
      ++move_.depth_change;
    }
    move_.next = row_;
    if (!is_direct(table_.block(run_.blocks[move_.blocks - 1]).branch)) return true;
    move_.end = RunEnd::kUnproven;
    return needs_trace_soon(&block());
  }

  // Otherwise runs could follow each other for ever.
  bool needs_trace_soon(const Block* next) const {
    for (size_t count = 0; count < kMaxDirectChain && is_direct(next->branch); ++count) {
      next = &cache_.successor(*next, true);
    }
    return !is_direct(next->branch);
  }

  BlockCache& cache_;
  RunTable& table_;
  const BranchesAhead& ahead_;
  Run& run_;
  RunMove& move_;
  RunRow row_ = kNoRow;  // of the next block; none if the stack or a target tells it
  size_t calls_ = 0;
};

}  // namespace

PlannedRun plan_run(BlockCache& cache, RunTable& table, RunRow row, const BranchesAhead& ahead) {
  PlannedRun plan;
  const bool is_general = RunPlanner(cache, table, ahead, plan).plan(row);
  const bool is_known = table.moves()[size_t{row} << RunTable::kKeyBits | (ahead.bits & RunTable::kKeyMask)].run != 0;
  if (is_general && !is_known) table.add(row, ahead.bits, plan.move, plan.run);
  return plan;
}

}  // namespace etwlens::ipt
