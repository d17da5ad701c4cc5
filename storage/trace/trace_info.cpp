#include "storage/trace/trace_info.h"

#include <algorithm>

namespace etwlens::storage {

FileTime TraceInfo::time_at(Nanos ts) const {
  const auto after = std::ranges::upper_bound(anchors, ts, {}, &Anchor::ts);
  return after == anchors.begin() ? start.plus(ts) : (after - 1)->time.plus(ts - (after - 1)->ts);
}

Nanos TraceInfo::ts_at(FileTime time) const {
  // A time that the clock jumped over is the moment of the jump.
  Nanos next_anchor = kMaxNanos;
  for (auto anchor = anchors.rbegin(); anchor != anchors.rend(); next_anchor = anchor++->ts) {
    if (anchor->time <= time) return std::min(anchor->ts + time.since(anchor->time), next_anchor);
  }
  return std::min(time.since(start), next_anchor);
}

std::vector<Loss> TraceInfo::losses_in(TimeRange range) const {
  std::vector<Loss> touching;
  for (const Loss& loss : losses) {
    if (loss.range.from < range.to && range.from < loss.range.to) touching.push_back(loss);
  }
  return touching;
}

LossTotal TraceInfo::loss_in(TimeRange range) const {
  LossTotal total;
  for (const Loss& loss : losses_in(range)) {
    switch (loss.stage) {
      case LossStage::kKernel: total.kernel += loss.events; break;
      case LossStage::kQueue: total.queue += loss.events; break;
      case LossStage::kStore: total.store += loss.events; break;
    }
    total.buffers += loss.buffers;
    if (loss.is_outage()) ++total.outages;
  }
  return total;
}

}  // namespace etwlens::storage
