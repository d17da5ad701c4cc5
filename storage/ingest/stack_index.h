#pragma once

#include <optional>
#include <vector>

#include "storage/ingest/spilled_stacks.h"

namespace etwlens::storage {

// Tells by a fingerprint which stored part has those frames, in bounded memory. Only a trace's writer needs it, so it
// is no part of the trace's file. When memory is full, its entries move to a temporary file.
class StackIndex {
 public:
  // 32 MB, which hold 1.5 million parts.
  static constexpr size_t kMaxSlots = size_t{1} << 21;

  // `max_slots` is a power of two.
  explicit StackIndex(size_t max_slots = kMaxSlots);

  std::optional<uint64_t> find(const StackFingerprint& fingerprint);
  // Parts count from 1, and are added in rising order.
  void add(const StackFingerprint& fingerprint, uint64_t part);
  void clear();

 private:
  size_t home_of(uint64_t hash) const;
  void place(const StackSlot& slot);
  void insert(const StackSlot& slot);
  void grow();
  void spill();

  size_t max_slots_;
  std::vector<StackSlot> slots_;
  size_t used_ = 0;
  uint64_t last_part_ = 0;
  uint64_t last_spilled_part_ = 0;
  std::optional<SpilledStacks> spilled_;  // most traces never need it
};

}  // namespace etwlens::storage
