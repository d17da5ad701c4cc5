#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "storage/ingest/stack_fingerprint.h"

namespace etwlens::storage {

// Tells by a fingerprint which stored part has those frames, in bounded memory. Only a trace's writer needs it, so it
// is no part of the trace's file. When memory is full, its entries move to a temporary file, in the order of that file.
class StackIndex {
 public:
  // 32 MB, which hold 1.5 million parts.
  static constexpr size_t kMaxSlots = size_t{1} << 21;

  // `max_slots` is a power of two.
  explicit StackIndex(size_t max_slots = kMaxSlots);
  ~StackIndex();

  std::optional<uint64_t> find(const StackFingerprint& fingerprint);
  // Parts count from 1, and are added in rising order.
  void add(const StackFingerprint& fingerprint, uint64_t part);
  void clear();

 private:
  // It keeps 84 bits of a fingerprint. Among a billion stacks, two are confused in one trace of 40 million.
  struct Slot {
    static constexpr unsigned kPartBits = 44;

    uint64_t part() const { return check_and_part & ((uint64_t{1} << kPartBits) - 1); }
    bool is_empty() const { return check_and_part == 0; }
    bool matches(const StackFingerprint& fingerprint) const {
      return hash == fingerprint[0] && (check_and_part ^ fingerprint[1]) >> kPartBits == 0;
    }

    uint64_t hash = 0;
    uint64_t check_and_part = 0;
  };
  class Overflow;

  size_t home_of(uint64_t hash) const;
  void place(const Slot& slot);
  void insert(const Slot& slot);
  void grow();
  void spill();

  size_t max_slots_;
  std::vector<Slot> slots_;
  size_t used_ = 0;
  uint64_t last_part_ = 0;
  uint64_t last_spilled_part_ = 0;
  std::unique_ptr<Overflow> overflow_;  // most traces never need it
};

}  // namespace etwlens::storage
