#include "decoder/ipt/flow/sprinter.h"

#include <algorithm>
#include <utility>

namespace etwlens::ipt {
namespace {

bool can_sprint(const WalkState& state) {
  const Cue& cue = state.cues.current();
  return (cue.kind == CueKind::kBits || cue.kind == CueKind::kTarget) && cue.mode == state.block->mode &&
         state.block->count > 0;
}

void put_calls(const Run& run, const Block* const* blocks, PendingCall* top) {
  for (size_t index = 0; index < Run::kMaxCalls; ++index) {
    top[1 + index] = {blocks[run.calls[index]], run.return_rows[index]};
  }
}

}  // namespace

void Sprinter::sprint(WalkState& state, const Progress& progress) {
  while (can_sprint(state)) {
    progress.check();
    const CueReader start = state.cues;
    batch_.fill(state.bits, state.cues, batch_bytes_);
    if (!follow_batch(state)) {
      state.cues = start;
      state.bits = BranchBatch::replay(state.bits, state.cues, position_, target_);
      batch_bytes_ = kLeastBatchBytes;
      break;
    }
    state.bits = {};
    batch_bytes_ = std::min(batch_bytes_ * 2, BranchBatch::kMaxBytes);
  }
  flush();
}

bool Sprinter::follow_batch(WalkState& state) {
  if (table_->is_full()) {
    flush();
    table_->clear();
    state.calls.forget_rows();
  }
  if (std::exchange(mode_, state.block->mode) != state.block->mode) state.calls.forget_rows();
  position_ = 0;
  target_ = 0;
  for (size_t index = 0; index < batch_.target_count(); ++index) {
    target_rows_[index] = table_->find(batch_.target(index).address, mode_);
  }
  target_rows_[batch_.target_count()] = kNoRow;
  row_ = table_->row_of(*state.block);
  for (bool goes_on = true; goes_on && row_ != kNoRow;) {
    if (path_size_ >= kPathSize) flush();
    state.calls.make_room(2 * Run::kMaxCalls);
    const size_t before = path_size_;
    follow_known_runs(state);
    if (path_size_ == before) goes_on = follow_new_run(state);
    if (row_ != kNoRow) {
      state.block = &table_->block(row_);
    } else {
      state.block = &cache_.at(state.calls.top()[1].block->end(), mode_);
      row_ = table_->row_of(*state.block);
    }
  }
  return target_ == batch_.target_count() && position_ == batch_.target(target_).bits_before;
}

// The hot loop. It has no branch that depends on the path: masks choose the next row, and runs and calls are copied
// whole, however much of them counts.
void Sprinter::follow_known_runs(WalkState& state) {
  const RunMove* const moves = table_->moves();
  const Run* const runs = table_->runs();
  const Block* const* const blocks = table_->blocks();
  const PendingCall* const bottom = state.calls.bottom();
  const PendingCall* const ceiling = state.calls.end() - Run::kMaxCalls;
  PendingCall* top = state.calls.top();
  size_t size = path_size_;
  size_t row = row_;
  size_t target = target_;
  uint32_t position = position_;
  uint64_t key = batch_.bits_at(position);
  uint64_t instructions = 0;
  uint64_t returns = 0;

  while (size < kPathSize && top < ceiling) {
    const RunMove& move = moves[row << RunTable::kKeyBits | (key & RunTable::kKeyMask)];
    const BranchBatch::Target& ahead = batch_.target(target);
    if (move.run == 0 || position + move.bits_needed() > ahead.bits_before || bottom - top > move.depth_change) break;
    const size_t target_mask = 0 - size_t{move.needs_target()};
    const size_t bad_target =
        size_t{target_rows_[target] == kNoRow} | size_t{position + move.bits < ahead.earliest_bit};
    if ((bad_target & target_mask) != 0) break;

    const auto return_mask = static_cast<size_t>(move.depth_change >> 7);
    row = move.next | (top->return_row & return_mask) | (target_rows_[target] & target_mask);
    target -= target_mask;
    key = batch_.bits_at(position) >> move.bits;
    position += move.bits;

    const Run& run = runs[move.run];
    std::memcpy(&path_[size], run.blocks.data(), sizeof(run.blocks));
    put_calls(run, blocks, top);
    size += move.blocks;
    top += move.depth_change;
    instructions += run.instructions;
    returns += run.returns;
  }

  state.calls.set_top(top);
  state.matched_returns += returns;
  path_size_ = size;
  instructions_ += instructions;
  row_ = static_cast<RunRow>(row);
  target_ = target;
  position_ = position;
}

bool Sprinter::follow_new_run(WalkState& state) {
  const BranchBatch::Target& target = batch_.target(target_);
  const bool has_target = target_ < batch_.target_count();
  const auto [run, move] =
      plan_run(cache_, *table_, row_, {batch_.bits_at(position_), target.bits_before - position_, has_target});
  if (move.blocks == 0 || (move.depth_change < 0 && state.calls.empty())) return false;

  RunRow next = move.depth_change < 0 ? state.calls.top()->return_row : move.next;
  if (move.needs_target()) {
    if (!has_target || position_ + move.bits < target.earliest_bit) return false;
    next = table_->row_of(cache_.at(target.address, mode_));
    if (next == kNoRow) return false;
    if (move.end == RunEnd::kUncompressedReturn) state.return_to(wrap_address(target.address, mode_));
    ++target_;
  }
  row_ = next;
  position_ += move.bits;
  std::ranges::copy(run.blocks, &path_[path_size_]);
  put_calls(run, table_->blocks(), state.calls.top());
  path_size_ += move.blocks;
  state.calls.set_top(state.calls.top() + move.depth_change);
  instructions_ += run.instructions;
  state.matched_returns += run.returns;
  return true;
}

void Sprinter::flush() {
  if (path_size_ == 0) return;
  const Block* const* const blocks = table_->blocks();
  for (size_t index = 0; index < path_size_; ++index) blocks_[index] = blocks[path_[index]];
  listener_.on_blocks(std::span(blocks_).first(std::exchange(path_size_, 0)), std::exchange(instructions_, 0));
}

}  // namespace etwlens::ipt
