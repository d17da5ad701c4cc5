#pragma once

#include "decoder/ipt/flow/flow.h"

namespace etwlens::ipt {

// A block that ran, and where it led. `block->branch` tells a call from a return or a jump.
struct Step {
  const Block* block = nullptr;
  std::optional<uint64_t> to;  // unknown if tracing ended with an indirect or conditional branch
  uint64_t instruction = 0;    // how many came before the block
  std::optional<Entry> entry;
  std::optional<Nanos> time;  // when the block began

  // Of a conditional branch.
  std::optional<bool> taken() const { return to ? std::optional(*to != block->end()) : std::nullopt; }
};

// For sinks that need to know how each block was left. It holds each block back until that is known.
class StepSink : public PathSink {
 public:
  void on_blocks(std::span<const Block* const> blocks) final;
  void on_entry(Entry entry) final { entry_ = entry; }
  void on_halt(const Halt& halt) final;
  void on_gap(const Gap& gap) final;
  void on_time(Nanos time) final { time_ = time; }

 protected:
  virtual void on_step(const Step& step) = 0;
  // These come after the step that they follow.
  virtual void after_halt(const Halt& /*halt*/) {}
  virtual void after_gap(const Gap& /*gap*/) {}

 private:
  void release(std::optional<uint64_t> to);

  Step held_;
  uint64_t instructions_ = 0;
  std::optional<Entry> entry_;
  std::optional<Nanos> time_;
};

}  // namespace etwlens::ipt
