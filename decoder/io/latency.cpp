#include "decoder/io/latency.h"

#include <algorithm>
#include <bit>

namespace etwlens::io {
namespace {

constexpr uint32_t kBinBits = 4;
constexpr uint32_t kBinsPerDoubling = 1U << kBinBits;
constexpr unsigned kCountBits = 54;
constexpr uint64_t kCountMask = (uint64_t{1} << kCountBits) - 1;

uint32_t latency_bin(Nanos duration) {
  const auto value = static_cast<uint64_t>(duration);
  const auto shift = static_cast<uint32_t>(std::bit_width(value >> (kBinBits + 1)));
  return shift * kBinsPerDoubling + static_cast<uint32_t>(value >> shift);
}

Nanos middle_of_bin(uint32_t index) {
  const uint32_t shift = std::max(index / kBinsPerDoubling, 1U) - 1;
  const uint64_t first = static_cast<uint64_t>(index - shift * kBinsPerDoubling) << shift;
  return static_cast<Nanos>(first + (uint64_t{1} << shift) / 2);
}

}  // namespace

void Latency::add(Nanos duration) {
  duration = std::min(duration, kMaxNanos);
  const uint64_t empty_bin = uint64_t{latency_bin(duration)} << kCountBits;
  auto bin = std::ranges::lower_bound(bins_, empty_bin);
  if (bin == bins_.end() || (*bin & ~kCountMask) != empty_bin) bin = bins_.insert(bin, empty_bin);
  ++*bin;
  ++count_;
  total_ = std::min(total_ + duration, kMaxNanos);
  shortest_ = std::min(shortest_, duration);
  longest_ = std::max(longest_, duration);
}

Nanos Latency::percentile(unsigned percent) const {
  const uint64_t rank = (count_ * percent + 99) / 100;
  if (rank >= count_) return longest_;
  uint64_t seen = 0;
  for (const uint64_t bin : bins_) {
    seen += bin & kCountMask;
    if (seen >= rank) return std::clamp(middle_of_bin(static_cast<uint32_t>(bin >> kCountBits)), shortest_, longest_);
  }
  return longest_;
}

}  // namespace etwlens::io
