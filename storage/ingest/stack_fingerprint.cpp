#include "storage/ingest/stack_fingerprint.h"

#include <bit>

namespace etwlens::storage {
namespace {

// The names and constants are those of the paper by Aumasson and Bernstein.
class SipHash {
 public:
  explicit SipHash(const StackFingerprintKey& key)
      : v0_(key[0] ^ 0x736F6D6570736575),
        v1_(key[1] ^ 0x646F72616E646F6D ^ kWide),
        v2_(key[0] ^ 0x6C7967656E657261),
        v3_(key[1] ^ 0x7465646279746573) {}

  void add(uint64_t word) {
    v3_ ^= word;
    round();
    v0_ ^= word;
  }

  StackFingerprint finish(uint64_t bytes) {
    add(bytes << 56);
    v2_ ^= kWide;
    const uint64_t first = squeeze();
    v1_ ^= kSecondHalf;
    return {first, squeeze()};
  }

 private:
  static constexpr uint64_t kWide = 0xEE;
  static constexpr uint64_t kSecondHalf = 0xDD;
  static constexpr int kFinalRounds = 3;

  void round() {
    v0_ += v1_;
    v2_ += v3_;
    v1_ = std::rotl(v1_, 13) ^ v0_;
    v3_ = std::rotl(v3_, 16) ^ v2_;
    v0_ = std::rotl(v0_, 32) + v3_;
    v2_ += v1_;
    v1_ = std::rotl(v1_, 17) ^ v2_;
    v3_ = std::rotl(v3_, 21) ^ v0_;
    v2_ = std::rotl(v2_, 32);
  }

  uint64_t squeeze() {
    for (int count = 0; count < kFinalRounds; ++count) round();
    return v0_ ^ v1_ ^ v2_ ^ v3_;
  }

  uint64_t v0_;
  uint64_t v1_;
  uint64_t v2_;
  uint64_t v3_;
};

}  // namespace

StackFingerprint stack_fingerprint(std::span<const uint64_t> frames, const StackFingerprintKey& key) {
  SipHash hash(key);
  for (const uint64_t frame : frames) hash.add(frame);
  return hash.finish(frames.size_bytes());
}

}  // namespace etwlens::storage
