#pragma once

#include "storage/ingest/stack_fingerprint.h"

namespace etwlens::storage {

// A stored part and 84 bits of its fingerprint. Among a billion stacks, two are confused in one trace of 40 million.
struct StackSlot {
  static constexpr unsigned kPartBits = 44;

  static StackSlot of(const StackFingerprint& fingerprint, uint64_t part) {
    return {fingerprint[0], (fingerprint[1] >> kPartBits << kPartBits) | part};
  }

  uint64_t part() const { return check_and_part & ((uint64_t{1} << kPartBits) - 1); }
  bool is_empty() const { return check_and_part == 0; }
  bool matches(const StackFingerprint& fingerprint) const {
    return hash == fingerprint[0] && (check_and_part ^ fingerprint[1]) >> kPartBits == 0;
  }

  uint64_t hash = 0;
  uint64_t check_and_part = 0;
};

}  // namespace etwlens::storage
