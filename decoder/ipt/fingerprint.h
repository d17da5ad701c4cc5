#pragma once

#include <cstdint>

namespace etwlens::ipt {

// Adds a value to a 64-bit hash of a sequence. Each input bit reaches each output bit (SplitMix64's finaliser), so
// equal results may stand for equal sequences.
constexpr uint64_t fingerprint(uint64_t so_far, uint64_t value) {
  uint64_t mixed = so_far * 0x9E3779B97F4A7C15 + value + 1;
  mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9;
  mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB;
  return mixed ^ mixed >> 31;
}

}  // namespace etwlens::ipt
