#pragma once

#include "decoder/ipt/flow/segment.h"

namespace etwlens::ipt {

// Collects the walker's blocks, and hands them to the listener in batches.
class PathBuffer {
 public:
  explicit PathBuffer(SegmentListener& listener) : listener_(listener), blocks_(kMaxBlocksWithoutPacket) {}

  bool empty() const { return size_ == 0; }
  std::span<const Block*> free_space() { return std::span(blocks_).subspan(size_); }
  void commit(size_t count) { size_ += count; }

  // Hands on all, and then `last` unless it is null, for which there must be room.
  void flush(const Block* last);

  // For a full buffer. It keeps the blocks since the last one that used a packet. If that is all of them, the code
  // loops without end: it hands on one round, and returns the address at which the next would start.
  std::optional<uint64_t> make_room();

 private:
  void hand_on(std::span<const Block* const> blocks);

  SegmentListener& listener_;
  std::vector<const Block*> blocks_;
  size_t size_ = 0;
};

}  // namespace etwlens::ipt
