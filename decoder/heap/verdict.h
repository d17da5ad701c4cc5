#pragma once

#include <limits>
#include <string_view>
#include <vector>

#include "decoder/heap/snapshot.h"

namespace etwlens::heap {

// Gravest first. Two snapshots give only kGrew, kUnchanged and kShrank, and more give only the others.
enum class Verdict : uint8_t {
  kLeaking,
  kGrowingBuffer,
  kGrew,
  kLevelledOff,
  kChurn,
  kStable,
  kUnchanged,
  kShrank,
  kReleased,
};

// As the API spells it.
std::string_view name_of(Verdict verdict);

// One stack's blocks through two or more snapshots. A block is known by its address and size, so one that seems to
// survive may be a new one in the same place.
struct History {
  bool follows_blocks() const { return !survivors.empty(); }
  // Blocks that were in two snapshots running, and then went.
  int64_t freed_survivors() const;

  std::vector<Usage> series;  // what was live in each snapshot
  // Both are empty if the blocks could not be followed.
  std::vector<Usage> survivors;       // the last snapshot's blocks, by the snapshot since which they have been there
  std::vector<int64_t> freed_by_age;  // blocks that went, by the number of snapshots running that had held them
  // The fewest survivors that went in any one step.
  int64_t least_freed_survivors = std::numeric_limits<int64_t>::max();
};

struct Judgement {
  Verdict verdict = Verdict::kStable;
  int64_t leaked_bytes = 0;  // by a leak or a growing buffer over the series; an estimate if the stack also frees
};

// docs/heap.md states the rule.
Judgement judge(const History& history);

}  // namespace etwlens::heap
