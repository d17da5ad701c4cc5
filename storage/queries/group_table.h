#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "decoder/base/hash.h"

namespace etwlens::storage {

template <typename Key, typename Total>
struct KeyedTotal {
  Key key;
  Total total;
};

// Totals by key, side by side in the order of their first use. With thousands of keys, std::unordered_map misses the
// processor's cache three times a look-up, which slows a scan by a third.
template <typename Key, typename Total, typename Hash = OwnHash>
class GroupTable {
 public:
  size_t size() const { return groups_.size(); }
  bool contains(const Key& key) const { return slots_[place_of(key, tag_of(key))].number != 0; }

  // The reference lasts until the next new key.
  Total& operator[](const Key& key) {
    if (2 * groups_.size() == slots_.size()) grow();
    const uint32_t tag = tag_of(key);
    Slot& slot = slots_[place_of(key, tag)];
    if (slot.number == 0) {
      groups_.push_back({key, {}});
      slot = {tag, static_cast<uint32_t>(groups_.size())};
    }
    return groups_[slot.number - 1].total;
  }

  // Leaves the table empty.
  std::vector<KeyedTotal<Key, Total>> take() { return std::exchange(*this, {}).groups_; }

 private:
  static constexpr size_t kFirstSlots = 64;

  struct Slot {
    uint32_t tag = 0;
    uint32_t number = 0;  // of its group, from 1
  };

  static uint32_t tag_of(const Key& key) { return static_cast<uint32_t>(Hash()(key) * kGoldenRatio >> 32); }
  size_t home_of(uint32_t tag) const { return uint64_t{tag} * slots_.size() >> 32; }
  size_t after(size_t place) const { return (place + 1) & (slots_.size() - 1); }

  // Of the key's slot, or else of the free one that it would take.
  size_t place_of(const Key& key, uint32_t tag) const {
    size_t place = home_of(tag);
    while (slots_[place].number != 0 && (slots_[place].tag != tag || groups_[slots_[place].number - 1].key != key))
      place = after(place);
    return place;
  }

  void grow() {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.number == 0) continue;
      size_t place = home_of(slot.tag);
      while (slots_[place].number != 0) place = after(place);
      slots_[place] = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(kFirstSlots);
  std::vector<KeyedTotal<Key, Total>> groups_;
};

}  // namespace etwlens::storage
