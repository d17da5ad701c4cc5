#include "decoder/heap/stack_table.h"

#include <fmt/core.h>

#include "decoder/base/error.h"

namespace etwlens::heap {
namespace {

std::string_view key_of(std::span<const uint64_t> frames) {
  return {reinterpret_cast<const char*>(frames.data()), frames.size_bytes()};
}

}  // namespace

StackIndex StackTable::add(std::span<const uint64_t> frames) {
  if (frames.empty()) return kNoStack;
  if (const auto known = by_frames_.find(key_of(frames)); known != by_frames_.end()) return known->second;
  frame_count_ += frames.size();
  if (stacks_.size() >= kMaxStacks || frame_count_ > kMaxFrames) {
    throw Error(ErrorCode::kTooLarge,
                fmt::format("The heap has more than {} stacks or {} frames.", kMaxStacks, kMaxFrames),
                "Turn heap tracking on later, shortly before the growth that you want to see.");
  }
  const auto index = static_cast<StackIndex>(stacks_.size());
  by_frames_.emplace(key_of(stacks_.emplace_back(frames.begin(), frames.end())), index);
  return index;
}

}  // namespace etwlens::heap
