#include "decoder/ipt/paths/transfers.h"

#include <utility>

namespace etwlens::ipt {

void TransferSink::on_step(const Step& step) {
  const Block& block = *step.block;
  time_entered_ = step.time.value_or(0);
  if (!step.entry || step.entry == Entry::kInterrupt) time_left_ = time_entered_;
  // A transaction's fallback is entered as a handler is, but nothing returns from it.
  if (std::exchange(was_aborted_, false) && step.entry == Entry::kInterrupt) {
    pending_.branch = Branch::kJump;
    arrive(block.address);
  } else if (step.entry) {
    pending_.to = block.address;
    on_break(*step.entry, pending_);
  } else {
    arrive(block.address);
  }
  time_left_ = time_entered_;
  pending_ = {block.branch, step.instruction + block.count, block.last_address(), block.end()};
}

void TransferSink::after_halt(const Halt& halt) {
  was_aborted_ = halt.reason == HaltReason::kAbort;
  if (halt.address) arrive(*halt.address);
}

void TransferSink::after_gap(const Gap& gap) {
  if (gap.address) arrive(*gap.address);
  pending_ = {.index = pending_.index};
  on_lost(gap);
}

void TransferSink::arrive(uint64_t address) {
  pending_.to = address;
  if (pending_.branch != Branch::kNone && pending_.branch != Branch::kCr3Write) on_transfer(pending_);
  pending_ = {Branch::kNone, pending_.index, address, address};
}

}  // namespace etwlens::ipt
