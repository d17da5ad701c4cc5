#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace etwlens::testing {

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
  // `planted`, parted. A masked leak lies under swinging churn of its own block size, and amounts to less than one
  // swing, one to two, or more.
  Tally unmasked;
  std::array<Tally, 3> masked_by_swings;
  std::vector<std::pair<std::string_view, Tally>> by_behaviour;
};

// Judges a series for each seed from `first_seed` on: 5 to 10 snapshots of a made-up program, whose leaking and
// innocent sites share an allocator that reuses addresses.
Accuracy measure_accuracy(uint32_t first_seed, uint32_t count);

}  // namespace etwlens::testing
