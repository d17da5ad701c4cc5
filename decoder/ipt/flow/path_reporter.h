#pragma once

#include "decoder/ipt/flow/segment.h"
#include "decoder/ipt/packets/trace_clock.h"

namespace etwlens::ipt {

// Joins what the segments hold into one path for the sink, and sums it up. It hears them in order.
class PathReporter final : public SegmentListener {
 public:
  PathReporter(PathSink& sink, const std::optional<TraceClock>& clock) : sink_(sink), clock_(clock) {}

  void on_blocks(std::span<const Block* const> blocks, uint64_t instructions) override;
  void on_halt(const Halt& halt) override;
  void on_gap(const Gap& gap) override;
  void on_packet(size_t offset) override;
  // After each segment.
  void add(const SegmentTotals& totals);

  FlowSummary finish() &&;

 private:
  PathSink& sink_;
  std::optional<TraceClock> clock_;
  FlowSummary summary_;
  std::optional<Entry> entry_ = Entry::kStart;  // to be told before the next block
  bool is_paused_ = true;
  bool shows_filter_ = false;
  std::optional<Nanos> time_;
  std::optional<uint64_t> last_missing_code_;  // as a place in the path
};

}  // namespace etwlens::ipt
