#pragma once

#include <array>

#include "decoder/ipt/flow/cue_reader.h"
#include "decoder/ipt/packets/tnt_queue.h"

namespace etwlens::ipt {

// The TNT and TIP packets of a stretch in which nothing else steers the flow, as a string of bits and a list of
// targets. A walk can then look at several bits at once, whatever packets they came in.
class BranchBatch {
 public:
  static constexpr size_t kMaxBytes = 1024;
  static constexpr size_t kMaxTargets = kMaxBytes / 3 + 2;  // a TIP has three bytes or more

  struct Target {
    uint64_t address;
    uint32_t bits_before;
    // Where the last TNT before it starts. If the TIP was deferred, its branch lies among that packet's bits.
    uint32_t earliest_bit;
  };

  // Takes `unused`, the current cue, which is kBits or kTarget, and the packets that start in the next `bytes`.
  void fill(TntQueue unused, CueReader& cues, size_t bytes);
  // Takes what a walk has used from `cues`, which is as it was before fill(). Returns the rest of the last TNT.
  static TntQueue replay(TntQueue unused, CueReader& cues, uint32_t used_bits, size_t used_targets);

  // At least 56 bits from `position` on, the oldest lowest. Those past the end mean nothing.
  uint64_t bits_at(uint32_t position) const { return load<uint64_t>(&bits_[position / 8]) >> position % 8; }
  size_t target_count() const { return target_count_; }
  // The one at target_count() stands for the batch's end, and has all bits before it.
  const Target& target(size_t index) const { return targets_[index]; }

 private:
  static constexpr size_t kSpareBytes = 32;

  class Writer;

  std::array<uint8_t, kMaxBytes + kSpareBytes> bits_{};
  std::array<Target, kMaxTargets + 1> targets_{};
  size_t target_count_ = 0;
};

}  // namespace etwlens::ipt
