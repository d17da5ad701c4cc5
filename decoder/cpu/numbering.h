#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "decoder/base/hash.h"

namespace etwlens::cpu {

// Numbers distinct keys from 0, in order of first use. A profile asks it several times for each sample, where
// std::unordered_map would cost more than all the rest.
template <size_t Words>
class Numbering {
 public:
  using Key = std::array<uint64_t, Words>;

  static constexpr uint32_t kUnknown = UINT32_MAX;

  struct Entry {
    uint32_t number;
    bool is_new;
  };

  Entry number_of(const Key& key) {
    if (2 * keys_.size() >= slots_.size()) grow();
    const uint32_t hash = hash_of(key);
    size_t at = hash & (slots_.size() - 1);
    for (; slots_[at].number != kEmpty; at = (at + 1) & (slots_.size() - 1)) {
      if (slots_[at].hash == hash && are_equal(keys_[slots_[at].number], key)) return {slots_[at].number, false};
    }
    slots_[at] = {hash, static_cast<uint32_t>(keys_.size())};
    keys_.push_back(key);
    return {slots_[at].number, true};
  }

  // Most known keys' number, or else kUnknown. It does not branch on what it reads, so a loop over many keys waits for
  // memory once, where number_of() would wait for each.
  uint32_t guess(const Key& key) const {
    if (keys_.empty()) return kUnknown;
    const size_t number = std::min<size_t>(slots_[hash_of(key) & (slots_.size() - 1)].number, keys_.size() - 1);
    return static_cast<uint32_t>(number) | (static_cast<uint32_t>(are_equal(keys_[number], key)) - 1);
  }

  static uint32_t hash_of(const Key& key) {
    uint64_t hash = 0;
    for (const uint64_t word : key) hash = std::rotl((hash ^ word) * kGoldenRatio, 32);
    return static_cast<uint32_t>(hash * kGoldenRatio >> 32);
  }

 private:
  static constexpr uint32_t kEmpty = UINT32_MAX;
  static constexpr size_t kFirstSize = 64;

  struct Slot {
    uint32_t hash = 0;
    uint32_t number = kEmpty;
  };

  // The arrays' own comparison calls memcmp.
  static bool are_equal(const Key& left, const Key& right) {
    uint64_t difference = 0;
    for (size_t word = 0; word < Words; ++word) difference |= left[word] ^ right[word];
    return difference == 0;
  }

  void grow() {
    std::vector<Slot> larger(2 * slots_.size());
    for (const Slot& slot : slots_) {
      if (slot.number == kEmpty) continue;
      size_t at = slot.hash & (larger.size() - 1);
      while (larger[at].number != kEmpty) at = (at + 1) & (larger.size() - 1);
      larger[at] = slot;
    }
    slots_.swap(larger);
  }

  std::vector<Slot> slots_ = std::vector<Slot>(kFirstSize);
  std::vector<Key> keys_;
};

}  // namespace etwlens::cpu
