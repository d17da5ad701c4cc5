#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace etwlens::heap {

// An index into one StackTable. Windows' own stack ids are addresses that get reused, so they are never kept.
using StackIndex = uint32_t;

constexpr StackIndex kNoStack = 0;       // allocated before tracking began
constexpr StackIndex kUnknownStack = 1;  // the source names a stack, but does not give its frames

// Far above a large program's 200,000 stacks of 30 frames.
constexpr size_t kMaxStacks = 4U << 20;
constexpr size_t kMaxFrames = 32U << 20;

// Distinct lists of frames, innermost first. The two indices above are always there, and have no frames.
class StackTable {
 public:
  StackTable() = default;
  StackTable(StackTable&&) = default;
  StackTable& operator=(StackTable&&) = default;

  // Equal frames get equal indices, and no frames kNoStack. Throws past the limits above.
  StackIndex add(std::span<const uint64_t> frames);

  size_t size() const { return stacks_.size(); }
  std::span<const uint64_t> frames(StackIndex stack) const { return stacks_[stack]; }

 private:
  std::vector<std::vector<uint64_t>> stacks_ = std::vector<std::vector<uint64_t>>(kUnknownStack + 1);
  std::unordered_map<std::string_view, StackIndex> by_frames_;  // the keys borrow from stacks_
  size_t frame_count_ = 0;
};

}  // namespace etwlens::heap
