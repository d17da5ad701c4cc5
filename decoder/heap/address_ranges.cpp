#include "decoder/heap/address_ranges.h"

#include <algorithm>
#include <iterator>

namespace etwlens::heap {

void AddressRanges::fill(uint64_t begin, uint64_t end, int64_t origin) {
  for (auto next = first_ending_after(begin); begin < end; ++next) {
    const uint64_t gap_end = next == ranges_.end() ? end : std::min(end, next->first);
    if (begin < gap_end) ranges_.emplace_hint(next, begin, Range{gap_end, origin});
    if (next == ranges_.end()) return;
    begin = next->second.end;
  }
}

void AddressRanges::erase(uint64_t begin, uint64_t end) {
  auto next = first_ending_after(begin);
  while (begin < end && next != ranges_.end() && next->first < end) {
    const auto [first, range] = *next;
    next = ranges_.erase(next);
    if (first < begin) ranges_.emplace_hint(next, first, Range{begin, range.origin});
    if (end < range.end) ranges_.emplace_hint(next, end, range);
  }
}

uint64_t AddressRanges::bytes() const {
  uint64_t sum = 0;
  for (const auto& [begin, range] : ranges_) sum += range.end - begin;
  return sum;
}

AddressRanges::Iterator AddressRanges::first_ending_after(uint64_t address) {
  const auto after = ranges_.upper_bound(address);
  return after != ranges_.begin() && std::prev(after)->second.end > address ? std::prev(after) : after;
}

}  // namespace etwlens::heap
