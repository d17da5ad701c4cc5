#pragma once

#include <span>
#include <string>
#include <vector>

#include "decoder/heap/snapshot.h"

namespace etwlens::heap {

// One numbering for the stacks of several snapshots, in which kNoStack and kUnknownStack keep their numbers.
struct StackMatching {
  size_t count = 0;
  std::vector<std::vector<StackIndex>> common;  // by snapshot, then by the snapshot's own index
  std::vector<std::string> warnings;
};

// Two stacks match if their frames do. Frames are compared by module name and offset, because a module's address
// differs between runs; by address where no module holds them, or where a snapshot lists no modules at all. A
// frame that has a name and no address matches only one of the same module, function and offset.
StackMatching match_stacks(std::span<const Snapshot* const> snapshots);

}  // namespace etwlens::heap
