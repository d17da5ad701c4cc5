#pragma once

#include <vector>

#include "decoder/ipt/flow/block.h"

namespace etwlens::ipt {

// Names a block in a RunTable.
using RunRow = uint16_t;
constexpr RunRow kNoRow = 0;

struct PendingCall {
  const Block* block = nullptr;  // which ends in the call
  RunRow return_row = kNoRow;    // saves looking it up
};

// The calls that have not returned. The processor keeps only 64; with more, uncompressed returns are checked too.
class PendingCalls {
 public:
  static constexpr size_t kMaxDepth = size_t{1} << 16;

  bool empty() const { return depth_ == 0; }
  void clear() { depth_ = 0; }

  void push(const Block& block) {
    make_room(1);
    slots_[++depth_] = {&block};
  }
  // The stack is not empty.
  const Block& pop() { return *slots_[depth_--].block; }

  // Past kMaxDepth, this forgets the older half.
  void make_room(size_t calls) {
    if (depth_ + calls < slots_.size()) return;
    if (depth_ >= kMaxDepth) {
      slots_.erase(slots_.begin() + 1, slots_.begin() + 1 + kMaxDepth / 2);
      depth_ -= kMaxDepth / 2;
    }
    slots_.resize(2 * (depth_ + calls));
  }
  void forget_rows() {
    for (size_t slot = 1; slot <= depth_; ++slot) slots_[slot].return_row = kNoRow;
  }

  // For a loop that keeps the top in a register. The bottom slot holds no call.
  PendingCall* bottom() { return slots_.data(); }
  PendingCall* top() { return slots_.data() + depth_; }
  PendingCall* end() { return slots_.data() + slots_.size(); }
  void set_top(const PendingCall* top) { depth_ = static_cast<size_t>(top - slots_.data()); }

 private:
  std::vector<PendingCall> slots_;
  size_t depth_ = 0;
};

}  // namespace etwlens::ipt
