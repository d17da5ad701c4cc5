#pragma once

#include "decoder/heap/snapshot.h"

namespace etwlens::heap {

// Sums a snapshot's usage from numbers that nobody has checked.
class Tally {
 public:
  // No process has more addresses, and sums of such totals still fit.
  static constexpr uint64_t kMaxTotal = uint64_t{1} << 56;

  explicit Tally(Snapshot& snapshot) : snapshot_(snapshot) {}

  // Throws past kMaxTotal.
  void add(StackIndex stack, uint64_t blocks, uint64_t bytes);

 private:
  Snapshot& snapshot_;
  uint64_t blocks_ = 0;
  uint64_t bytes_ = 0;
};

}  // namespace etwlens::heap
