#include "decoder/ipt/flow/path_reporter.h"

#include <utility>

#include <fmt/core.h>

namespace etwlens::ipt {

void PathReporter::on_blocks(std::span<const Block* const> blocks, uint64_t instructions) {
  summary_.instructions += instructions;
  if (summary_.instructions > kMaxInstructions) {
    throw Error(ErrorCode::kTooLarge, fmt::format("The path is longer than {} instructions.", kMaxInstructions),
                "Check the images and their bases, or split the trace at a PSB packet.");
  }
  if (entry_) sink_.on_entry(*std::exchange(entry_, std::nullopt));
  is_paused_ = false;
  sink_.on_blocks(blocks);
}

void PathReporter::on_halt(const Halt& halt) {
  const bool pauses = halt.reason == HaltReason::kPause;
  if (std::exchange(is_paused_, pauses) && pauses) return;
  if (!entry_ || entry_ == Entry::kResume) entry_ = pauses ? Entry::kResume : Entry::kInterrupt;
  sink_.on_halt(halt);
}

void PathReporter::on_gap(const Gap& gap) {
  entry_ = Entry::kGap;
  if (gap.reason == GapReason::kMissingCode) {
    const bool only_continues = std::exchange(last_missing_code_, summary_.instructions) == summary_.instructions;
    if (only_continues) return;
  }
  Gap placed = gap;
  placed.instruction = summary_.instructions;
  if (++summary_.gap_count <= kMaxListedGaps) summary_.gaps.push_back(placed);
  sink_.on_gap(placed);
}

void PathReporter::on_packet(size_t offset) {
  const std::optional<Nanos> time = clock_ ? clock_->time_at(offset) : std::nullopt;
  if (time && std::exchange(time_, time) != time) sink_.on_time(*time);
}

void PathReporter::add(const SegmentTotals& totals) {
  summary_.returns_checked += totals.returns_checked;
  summary_.returns_failed += totals.returns_failed;
  summary_.open_end = totals.open_end;
  summary_.unsure_stops += totals.blind_stops;
  shows_filter_ |= totals.shows_filter;
}

FlowSummary PathReporter::finish() && {
  on_packet(SIZE_MAX);
  summary_.end_time = time_;
  if (!shows_filter_) summary_.unsure_stops = 0;
  sink_.on_halt({HaltReason::kEnd, summary_.open_end});
  return std::move(summary_);
}

}  // namespace etwlens::ipt
