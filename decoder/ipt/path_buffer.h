#pragma once

#include "decoder/ipt/flow.h"

namespace etwlens::ipt {

// Collects the walker's blocks, and hands them to the sink in batches.
class PathBuffer {
 public:
  explicit PathBuffer(PathSink& sink) : sink_(sink), blocks_(kMaxBlocksWithoutPacket) {}

  // Of those handed on.
  uint64_t instructions() const { return instructions_; }

  std::span<const Block*> free_space() { return std::span(blocks_).subspan(size_); }
  void commit(size_t count) { size_ += count; }

  // Hands on all, and then the first `instructions` of `last`.
  void flush(const Block& last, uint8_t instructions);

  // For a full buffer. It keeps the blocks since the last one that used a packet. If that is all of them, the code
  // loops without end: it hands on one round, and returns the address at which the next would start.
  std::optional<uint64_t> make_room();

 private:
  void hand_on(std::span<const Block* const> blocks);

  PathSink& sink_;
  std::vector<const Block*> blocks_;
  size_t size_ = 0;
  uint64_t instructions_ = 0;
};

}  // namespace etwlens::ipt
