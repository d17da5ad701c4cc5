#pragma once

#include <vector>

#include "decoder/ipt/flow/flow.h"

namespace etwlens::ipt {

struct CodeRange {
  uint64_t address = 0;
  uint64_t size = 0;
};

// Tells whether a path runs any code in some ranges. Reaching code that is missing counts too.
class RangeWatcher final : public PathSink {
 public:
  explicit RangeWatcher(std::vector<CodeRange> ranges) : ranges_(std::move(ranges)) {}

  bool was_reached() const { return was_reached_; }

  void on_blocks(std::span<const Block* const> blocks) override;
  void on_gap(const Gap& gap) override;

 private:
  std::vector<CodeRange> ranges_;
  bool was_reached_ = false;
};

}  // namespace etwlens::ipt
