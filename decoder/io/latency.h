#pragma once

#include <vector>

#include "decoder/base/time.h"

namespace etwlens::io {

// Any number of durations in a few kilobytes at most: each doubling of time is cut into 16 bins.
class Latency {
 public:
  // `duration` is not negative.
  void add(Nanos duration);

  uint64_t count() const { return count_; }
  Nanos total() const { return total_; }
  Nanos longest() const { return longest_; }
  // By nearest rank, to within a 32nd. 0 without durations.
  Nanos percentile(unsigned percent) const;

 private:
  std::vector<uint64_t> bins_;  // those in use, by index: each its index above its count
  uint64_t count_ = 0;
  Nanos total_ = 0;
  Nanos shortest_ = kMaxNanos;
  Nanos longest_ = 0;
};

}  // namespace etwlens::io
