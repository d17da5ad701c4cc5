#include "storage/ingest/spilled_stacks.h"

#include <algorithm>
#include <iterator>

namespace etwlens::storage {
namespace {

constexpr unsigned kFilterWordBits = 21;  // 16 MB, which err for 0.7 % at 8 million parts
constexpr unsigned kHashRangeBits = 18;   // 2 MB, with which a search among as many reads 500 bytes
constexpr uint64_t kSlotsPerMergeStep = 4096;

size_t filter_word_of(uint64_t hash) {
  return hash >> (64 - kFilterWordBits);
}

uint64_t filter_bits_of(uint64_t hash) {
  return uint64_t{1} << hash % 64 | uint64_t{1} << (hash >> 6) % 64 | uint64_t{1} << (hash >> 12) % 64;
}

size_t hash_range_of(uint64_t hash) {
  return hash >> (64 - kHashRangeBits);
}

Bytes bytes_of_slots(std::span<const StackSlot> slots) {
  return {reinterpret_cast<const uint8_t*>(slots.data()), slots.size_bytes()};
}

}  // namespace

SpilledStacks::SpilledStacks() : filter_(size_t{1} << kFilterWordBits), starts_((size_t{1} << kHashRangeBits) + 1) {}

void SpilledStacks::add(std::span<const StackSlot> slots) {
  file_ = merged_with(slots);
  for (const StackSlot& slot : slots) filter_[filter_word_of(slot.hash)] |= filter_bits_of(slot.hash);
  size_t before = 0;
  for (size_t range = 0; range < starts_.size(); ++range) {
    while (before < slots.size() && hash_range_of(slots[before].hash) < range) ++before;
    starts_[range] += before;
  }
}

sqlite::NamelessFile SpilledStacks::merged_with(std::span<const StackSlot> slots) {
  sqlite::NamelessFile merged;
  std::vector<StackSlot> step;
  for (uint64_t first = 0; first < starts_.back(); first += kSlotsPerMergeStep) {
    const std::span<const StackSlot> earlier = read(first, std::min(first + kSlotsPerMergeStep, starts_.back()));
    const std::span among(slots.begin(), std::ranges::upper_bound(slots, earlier.back().hash, {}, &StackSlot::hash));
    step.clear();
    std::ranges::merge(earlier, among, std::back_inserter(step), {}, &StackSlot::hash, &StackSlot::hash);
    merged.append(bytes_of_slots(step));
    slots = slots.subspan(among.size());
  }
  merged.append(bytes_of_slots(slots));
  return merged;
}

bool SpilledStacks::may_hold(uint64_t hash) const {
  return (~filter_[filter_word_of(hash)] & filter_bits_of(hash)) == 0;
}

std::optional<StackSlot> SpilledStacks::find(const StackFingerprint& fingerprint) {
  const size_t range = hash_range_of(fingerprint[0]);
  for (const StackSlot& slot : read(starts_[range], starts_[range + 1])) {
    if (slot.matches(fingerprint)) return slot;
  }
  return std::nullopt;
}

std::span<const StackSlot> SpilledStacks::read(uint64_t first, uint64_t end) {
  read_.resize(end - first);
  file_.read(first * sizeof(StackSlot), {reinterpret_cast<uint8_t*>(read_.data()), read_.size() * sizeof(StackSlot)});
  return read_;
}

}  // namespace etwlens::storage
