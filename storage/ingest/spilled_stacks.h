#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "storage/ingest/stack_slot.h"

namespace etwlens::storage {

// The slots that a StackIndex has no room for, in a temporary file, in order of hash.
class SpilledStacks {
 public:
  SpilledStacks();
  ~SpilledStacks();

  // `slots` are in order of hash. It writes the file anew, which is several times faster than inserting each.
  void add(std::span<const StackSlot> slots);
  // From memory, and rarely true in vain.
  bool may_hold(uint64_t hash) const;
  std::optional<StackSlot> find(uint64_t hash);

 private:
  class File;

  std::unique_ptr<File> file_;
  std::vector<uint64_t> filter_;  // a Bloom filter
};

}  // namespace etwlens::storage
