#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "decoder/base/hash.h"
#include "storage/chunks/chunk.h"

namespace etwlens::storage {

// Numbers the distinct values of one chunk's column, in order of first use. It is asked three times an event, where
// std::unordered_map would cost more than the rest of the encoding.
class Dictionary {
 public:
  uint16_t index_of(uint64_t value) {
    size_t slot = (value * kGoldenRatio) >> (64 - std::countr_zero(kSlots));
    for (; slots_[slot] != kEmpty; slot = (slot + 1) % kSlots) {
      if (values_[slots_[slot]] == value) return slots_[slot];
    }
    values_.push_back(value);
    return slots_[slot] = static_cast<uint16_t>(values_.size() - 1);
  }

  const std::vector<uint64_t>& values() const { return values_; }

 private:
  static constexpr size_t kSlots = 2 * kMaxChunkEvents;
  static constexpr uint16_t kEmpty = 0xFFFF;

  std::vector<uint16_t> slots_ = std::vector<uint16_t>(kSlots, kEmpty);
  std::vector<uint64_t> values_;
};

}  // namespace etwlens::storage
