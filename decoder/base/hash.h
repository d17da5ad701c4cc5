#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

// Hashes that are the same on every platform, unlike std::hash. None resists forgery.
namespace etwlens {

// 2^64 over the golden ratio. Multiplying by it spreads keys that lie close together.
constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;

// FNV-1a.
constexpr uint64_t stable_hash(std::string_view text) {
  uint64_t hash = 0xCBF29CE484222325;
  for (const char letter : text) hash = (hash ^ static_cast<uint8_t>(letter)) * 0x100000001B3;
  return hash;
}

// Adds a value to a 64-bit hash of a sequence. Each input bit reaches each output bit (SplitMix64's finaliser), so
// equal results may stand for equal sequences.
constexpr uint64_t fingerprint(uint64_t so_far, uint64_t value) {
  uint64_t mixed = so_far * kGoldenRatio + value + 1;
  mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9;
  mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB;
  return mixed ^ mixed >> 31;
}

// For an unordered container whose key has a member hash().
struct OwnHash {
  template <typename Key>
  size_t operator()(const Key& key) const {
    return key.hash();
  }
};

}  // namespace etwlens
