#pragma once

#include "decoder/ipt/paths/steps.h"

namespace etwlens::ipt {

// Whether the trace, and not the code or the stack, says where such a branch goes.
constexpr bool is_decision(Branch branch) {
  return branch == Branch::kConditional || branch == Branch::kIndirectJump || branch == Branch::kIndirectCall;
}

// The flow passes from one place to another.
struct Transfer {
  Branch branch = Branch::kNone;  // kNone if it was stopped before an instruction, which is then `from` and `next`
  uint64_t index = 0;             // how many instructions came before
  uint64_t from = 0;
  uint64_t next = 0;  // what follows the branch in memory
  uint64_t to = 0;
};

// For sinks that follow branches and pass over the instructions between them.
class TransferSink : public StepSink {
 protected:
  virtual void on_transfer(const Transfer& transfer) = 0;
  // The flow goes on at `transfer.to`, and no branch of the path led there. The other fields tell how it left.
  virtual void on_break(Entry /*entry*/, const Transfer& /*transfer*/) {}
  virtual void on_lost(const Gap& /*gap*/) {}

  uint64_t instructions() const { return pending_.index; }
  // Of the current transfer. They differ by the length of a pause or a gap, and are 0 in a trace without times.
  Nanos time_left() const { return time_left_; }
  Nanos time_entered() const { return time_entered_; }

 private:
  void on_step(const Step& step) final;
  void after_halt(const Halt& halt) final;
  void after_gap(const Gap& gap) final;
  void arrive(uint64_t address);

  Transfer pending_;
  bool was_aborted_ = false;
  Nanos time_left_ = 0;
  Nanos time_entered_ = 0;
};

}  // namespace etwlens::ipt
