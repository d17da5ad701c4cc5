#include "decoder/ipt/flow/segment_relay.h"

#include <algorithm>

namespace etwlens::ipt {
namespace {

// 8 and 12 MB for each thread, and several times what a segment of a real trace holds.
constexpr size_t kMaxKeptBlocks = size_t{1} << 20;
constexpr size_t kMaxKeptNotes = size_t{1} << 18;

}  // namespace

void Turns::wait_for(size_t segment) {
  if (has_come(segment)) return;
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return has_come(segment) || failed_ < segment; });
  if (!has_come(segment))
    throw Error(ErrorCode::kCancelled, "An earlier part of the trace failed.", "Decode it again.");
}

void Turns::pass_on() {
  const std::scoped_lock lock(mutex_);
  ++current_;
  changed_.notify_all();
}

void Turns::fail(size_t segment) {
  const std::scoped_lock lock(mutex_);
  failed_ = std::min(failed_, segment);
  changed_.notify_all();
}

void SegmentRelay::drain() {
  turns_.wait_for(segment_);
  std::span<const Block* const> blocks = blocks_;
  for (const auto& note : notes_) {
    if (const auto* batch = std::get_if<Batch>(&note)) {
      next_.on_blocks(blocks.first(batch->blocks), batch->instructions);
      blocks = blocks.subspan(batch->blocks);
    }
    if (const auto* halt = std::get_if<Halt>(&note)) next_.on_halt(*halt);
    if (const auto* gap = std::get_if<Gap>(&note)) next_.on_gap(*gap);
    if (const auto* packet = std::get_if<PacketMark>(&note)) next_.on_packet(packet->offset);
  }
  notes_.clear();
  blocks_.clear();
}

bool SegmentRelay::must_keep() {
  if (!turns_.has_come(segment_) && blocks_.size() < kMaxKeptBlocks && notes_.size() < kMaxKeptNotes) return true;
  if (!notes_.empty()) drain();
  return false;
}

void SegmentRelay::on_blocks(std::span<const Block* const> blocks, uint64_t instructions) {
  if (!must_keep()) return next_.on_blocks(blocks, instructions);
  // Growing would copy it, and touch twice the pages.
  blocks_.reserve(kMaxKeptBlocks + kMaxBlocksWithoutPacket);
  blocks_.insert(blocks_.end(), blocks.begin(), blocks.end());
  notes_.emplace_back(Batch{blocks.size(), instructions});
}

void SegmentRelay::on_halt(const Halt& halt) {
  if (!must_keep()) return next_.on_halt(halt);
  notes_.emplace_back(halt);
}

void SegmentRelay::on_gap(const Gap& gap) {
  if (!must_keep()) return next_.on_gap(gap);
  notes_.emplace_back(gap);
}

void SegmentRelay::on_packet(size_t offset) {
  if (!must_keep()) return next_.on_packet(offset);
  notes_.emplace_back(PacketMark{offset});
}

}  // namespace etwlens::ipt
