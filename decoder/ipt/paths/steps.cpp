#include "decoder/ipt/paths/steps.h"

#include <utility>

namespace etwlens::ipt {

void StepSink::on_blocks(std::span<const Block* const> blocks) {
  for (const Block* block : blocks) {
    release(block->address);
    held_ = {block, std::nullopt, instructions_, std::exchange(entry_, std::nullopt), time_};
    instructions_ += block->count;
  }
}

void StepSink::on_halt(const Halt& halt) {
  release(halt.address);
  after_halt(halt);
}

void StepSink::on_gap(const Gap& gap) {
  release(gap.address);
  after_gap(gap);
}

void StepSink::release(std::optional<uint64_t> to) {
  if (held_.block == nullptr) return;
  held_.to = is_direct(held_.block->branch) ? held_.block->target : to;
  on_step(held_);
  held_.block = nullptr;
}

}  // namespace etwlens::ipt
