#include "decoder/ipt/path_buffer.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include <fmt/core.h>

namespace etwlens::ipt {

void PathBuffer::flush(const Block& last, uint8_t instructions) {
  hand_on(std::span(blocks_).first(std::exchange(size_, 0)));
  if (instructions == 0) return;
  const Block part = last.prefix(instructions);
  hand_on(std::array{&part});
}

std::optional<uint64_t> PathBuffer::make_room() {
  const auto proven_end = std::find_if(blocks_.rbegin(), blocks_.rend(), [](const Block* block) {
                            return !is_direct(block->branch);
                          }).base();
  if (proven_end != blocks_.begin()) {
    hand_on({blocks_.begin(), proven_end});
    size_ = static_cast<size_t>(std::copy(proven_end, blocks_.end(), blocks_.begin()) - blocks_.begin());
    return std::nullopt;
  }
  std::unordered_set<const Block*> seen;
  size_t round = 0;
  while (round < blocks_.size() && seen.insert(blocks_[round]).second) ++round;
  hand_on(std::span(blocks_).first(round));
  size_ = 0;
  return blocks_[round - 1]->target;
}

void PathBuffer::hand_on(std::span<const Block* const> blocks) {
  uint64_t count = instructions_;
  for (const Block* block : blocks) count += block->count;
  if (count > kMaxInstructions) {
    throw Error(ErrorCode::kTooLarge, fmt::format("The path is longer than {} instructions.", kMaxInstructions),
                "Check the images and their bases, or split the trace at a PSB packet.");
  }
  instructions_ = count;
  if (!blocks.empty()) sink_.on_blocks(blocks);
}

}  // namespace etwlens::ipt
