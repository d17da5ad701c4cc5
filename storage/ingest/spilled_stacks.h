#pragma once

#include <optional>
#include <span>
#include <vector>

#include "storage/ingest/stack_slot.h"
#include "storage/sqlite/nameless_file.h"

namespace etwlens::storage {

// The slots that a StackIndex has no room for, in a temporary file, in order of hash.
class SpilledStacks {
 public:
  SpilledStacks();

  // `slots` are in order of hash. It writes the file anew, which is several times faster than inserting each.
  void add(std::span<const StackSlot> slots);
  // From memory, and rarely true in vain.
  bool may_hold(uint64_t hash) const;
  std::optional<StackSlot> find(const StackFingerprint& fingerprint);

 private:
  // It lasts until the next call.
  std::span<const StackSlot> read(uint64_t first, uint64_t end);
  sqlite::NamelessFile merged_with(std::span<const StackSlot> slots);

  sqlite::NamelessFile file_;
  std::vector<uint64_t> filter_;  // a Bloom filter
  std::vector<uint64_t> starts_;  // the first slot of each range of hashes, and last the number of slots
  std::vector<StackSlot> read_;
};

}  // namespace etwlens::storage
