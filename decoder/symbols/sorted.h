#pragma once

#include <algorithm>
#include <vector>

#include "decoder/symbols/symbol.h"

namespace etwlens::symbols {

// The last of the sorted items whose key is at most `value`; null if there is none.
template <typename Item, typename Key>
const Item* last_at_or_before(const std::vector<Item>& items, uint32_t value, Key key) {
  const auto after = std::ranges::upper_bound(items, value, {}, key);
  return after == items.begin() ? nullptr : &*std::prev(after);
}

// Items with a `range` are sorted, and found, by its start. Of those that start together, the first is kept.
template <typename Item>
void sort_by_range(std::vector<Item>& items) {
  const auto start = [](const Item& item) { return item.range.rva; };
  std::erase_if(items, [](const Item& item) { return item.range.size == 0; });
  std::ranges::stable_sort(items, {}, start);
  items.erase(std::ranges::unique(items, {}, start).begin(), items.end());
}

template <typename Item>
const Item* find_by_range(const std::vector<Item>& items, uint32_t rva) {
  const Item* found = last_at_or_before(items, rva, [](const Item& item) { return item.range.rva; });
  return found != nullptr && found->range.contains(rva) ? found : nullptr;
}

// In order of address, with those that touch or overlap made one.
inline std::vector<RvaRange> merged(std::vector<RvaRange> ranges) {
  std::ranges::sort(ranges, {}, &RvaRange::rva);
  std::vector<RvaRange> result;
  for (const RvaRange& range : ranges) {
    if (result.empty() || range.rva > result.back().end()) {
      result.push_back(range);
    } else {
      result.back().size = static_cast<uint32_t>(std::max(result.back().end(), range.end()) - result.back().rva);
    }
  }
  return result;
}

}  // namespace etwlens::symbols
