#pragma once

#include <vector>

#include "decoder/heap/snapshot.h"

namespace etwlens::fuzz {

// Diffs, judges and groups snapshots from any source, oldest first. Their figures must add up.
void examine_snapshots(const std::vector<heap::Snapshot>& snapshots);

}  // namespace etwlens::fuzz
