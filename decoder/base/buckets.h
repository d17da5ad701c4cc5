#pragma once

#include <algorithm>

#include "decoder/base/time.h"

namespace etwlens {

// A bounded range, cut into equal spans for a time series. The last span may be shorter.
class Buckets {
 public:
  // At most `wanted` spans, and none for an empty range.
  Buckets(TimeRange range, size_t wanted) : range_(range) {
    if (range.to <= range.from) return;
    const uint64_t length = distance(range.to);
    width_ = (length - 1) / std::max<uint64_t>(wanted, 1) + 1;
    count_ = (length - 1) / width_ + 1;
  }

  TimeRange range() const { return range_; }
  Nanos width() const { return static_cast<Nanos>(width_); }
  size_t count() const { return count_; }

  // `ts` lies in the range.
  size_t index_of(Nanos ts) const { return distance(ts) / width_; }
  TimeRange span(size_t index) const { return {edge(index), index + 1 < count_ ? edge(index + 1) : range_.to}; }

  // Calls add(index, nanoseconds) for each span that `interval` overlaps.
  template <typename Add>
  void spread(TimeRange interval, const Add& add) const {
    const Nanos to = std::min(interval.to, range_.to);
    for (Nanos from = std::max(interval.from, range_.from); from < to;) {
      const size_t index = index_of(from);
      const Nanos until = std::min(to, span(index).to);
      add(index, until - from);
      from = until;
    }
  }

 private:
  uint64_t distance(Nanos ts) const { return static_cast<uint64_t>(ts) - static_cast<uint64_t>(range_.from); }
  Nanos edge(size_t index) const { return static_cast<Nanos>(static_cast<uint64_t>(range_.from) + index * width_); }

  TimeRange range_;
  uint64_t width_ = 1;
  size_t count_ = 0;
};

}  // namespace etwlens
