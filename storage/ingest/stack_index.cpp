#include "storage/ingest/stack_index.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace etwlens::storage {
namespace {

constexpr size_t kFirstIndexSlots = 1024;

}  // namespace

StackIndex::StackIndex(size_t max_slots) : max_slots_(max_slots), slots_(std::min(kFirstIndexSlots, max_slots)) {}

std::optional<uint64_t> StackIndex::find(const StackFingerprint& fingerprint) {
  // Asked first, so that its miss of the processor's cache overlaps that of the slot.
  const bool may_be_spilled = spilled_ && spilled_->may_hold(fingerprint[0]);
  for (size_t at = home_of(fingerprint[0]); !slots_[at].is_empty(); at = (at + 1) & (slots_.size() - 1)) {
    if (slots_[at].matches(fingerprint)) return slots_[at].part();
  }
  const std::optional<StackSlot> spilled = may_be_spilled ? spilled_->find(fingerprint) : std::nullopt;
  if (!spilled) return std::nullopt;
  insert(*spilled);
  return spilled->part();
}

void StackIndex::add(const StackFingerprint& fingerprint, uint64_t part) {
  insert(StackSlot::of(fingerprint, part));
  last_part_ = part;
}

void StackIndex::clear() {
  std::ranges::fill(slots_, StackSlot());
  used_ = last_part_ = last_spilled_part_ = 0;
  spilled_.reset();
}

// By the highest bits, so that growing fills the new slots in order.
size_t StackIndex::home_of(uint64_t hash) const {
  return hash >> (64 - std::countr_zero(slots_.size()));
}

void StackIndex::place(const StackSlot& slot) {
  size_t at = home_of(slot.hash);
  while (!slots_[at].is_empty()) at = (at + 1) & (slots_.size() - 1);
  slots_[at] = slot;
}

void StackIndex::insert(const StackSlot& slot) {
  if (used_ == slots_.size() / 4 * 3) slots_.size() < max_slots_ ? grow() : spill();
  place(slot);
  ++used_;
}

void StackIndex::grow() {
  for (const StackSlot& slot : std::exchange(slots_, std::vector<StackSlot>(2 * slots_.size()))) {
    if (!slot.is_empty()) place(slot);
  }
}

void StackIndex::spill() {
  if (!spilled_) spilled_.emplace();
  const auto is_new = [this](const StackSlot& slot) { return slot.part() > last_spilled_part_; };
  const std::span<StackSlot> fresh(slots_.begin(), std::ranges::partition(slots_, is_new).begin());
  std::ranges::sort(fresh, {}, &StackSlot::hash);
  spilled_->add(fresh);
  std::ranges::fill(slots_, StackSlot());
  used_ = 0;
  last_spilled_part_ = last_part_;
}

}  // namespace etwlens::storage
