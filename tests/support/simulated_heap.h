#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "decoder/heap/snapshot.h"

namespace etwlens::testing {

// From 5 to 10 snapshots of a made-up program, whose leaking and innocent sites share an allocator that reuses
// addresses.
std::vector<heap::Snapshot> simulate_heap(uint32_t seed);

struct Tally {
  void add(bool is_called_leaking) {
    ++stacks;
    called_leaking += is_called_leaking ? 1 : 0;
  }
  double percent() const { return stacks == 0 ? 0 : 100.0 * called_leaking / stacks; }

  int stacks = 0;
  int called_leaking = 0;
};

struct Accuracy {
  Tally planted;
  Tally innocent;
  std::vector<std::pair<std::string_view, Tally>> by_behaviour;
};

// Judges the series of the seeds from `first_seed` on.
Accuracy measure_accuracy(uint32_t first_seed, uint32_t count);

}  // namespace etwlens::testing
