#include "decoder/ipt/paths/path_search.h"

#include <algorithm>

namespace etwlens::ipt {
namespace {

bool meets(CodeRange range, uint64_t address, uint64_t size) {
  return address - range.address < range.size || (range.address - address < size && range.size > 0);
}

}  // namespace

void RangeWatcher::on_blocks(std::span<const Block* const> blocks) {
  for (const CodeRange range : ranges_) {
    if (was_reached_) return;
    was_reached_ =
        std::ranges::any_of(blocks, [range](const Block* each) { return meets(range, each->address, each->size); });
  }
}

void RangeWatcher::on_gap(const Gap& gap) {
  if (was_reached_ || gap.reason != GapReason::kMissingCode || !gap.address) return;
  was_reached_ = std::ranges::any_of(ranges_, [&gap](CodeRange range) { return meets(range, *gap.address, 1); });
}

}  // namespace etwlens::ipt
