#include "decoder/ipt/flow/path_buffer.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace etwlens::ipt {

void PathBuffer::flush(const Block* last) {
  if (last != nullptr) blocks_[size_++] = last;
  hand_on(std::span(blocks_).first(std::exchange(size_, 0)));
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
  uint64_t instructions = 0;
  for (const Block* block : blocks) instructions += block->count;
  if (!blocks.empty()) listener_.on_blocks(blocks, instructions);
}

}  // namespace etwlens::ipt
