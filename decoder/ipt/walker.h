#pragma once

#include <span>

#include "decoder/ipt/block_cache.h"
#include "decoder/ipt/cue_reader.h"
#include "decoder/ipt/return_stack.h"
#include "decoder/ipt/tnt_queue.h"

namespace etwlens::ipt {

enum class StopReason : uint8_t {
  kFull,        // there is no more room for blocks
  kPacket,      // the last block was the first to use a packet, and the walker was told to stop for that
  kArrived,     // the flow is where the current cue applies
  kNoEvidence,  // the current cue does not say how the flow went on
  kNoCode,      // the current block is empty
  kMismatch,    // a branch met the wrong kind of cue
  kBadReturn,   // a compressed return was marked as not taken
  kEmptyStack,  // a compressed return found no call
};

struct Stop {
  StopReason reason = StopReason::kFull;
  size_t blocks = 0;         // written to the path
  uint8_t instructions = 0;  // that ran after those, in the walker's current block
};

// Follows code and cues together for as long as they agree and nothing interrupts. A copy walks on its own.
class Walker {
 public:
  Walker(BlockCache& cache, const CueReader& cues) : cache_(&cache), cues_(cues) {}

  CueReader& cues() { return cues_; }
  const Block& block() const { return *block_; }
  TntQueue unused_bits() const { return bits_; }
  // Where the packet of the last kPacket starts.
  size_t packet_offset() const { return packet_offset_; }
  uint64_t matched_returns() const { return matched_returns_; }

  void enter(const Block& block, TntQueue bits) {
    block_ = &block;
    bits_ = bits;
  }
  void forget_calls() { calls_.clear(); }

  // Writes the blocks that ran to `path`. enter() comes first, and again after any stop but kFull and
  // kPacket.
  Stop walk(std::span<const Block*> path);
  // The same, but slower, and it stops with kPacket after each branch that starts on a new packet.
  Stop walk_to_packet(std::span<const Block*> path);

 private:
  size_t follow_branches(std::span<const Block*> path);
  Stop conclude(std::span<const Block*> path, size_t written);
  Stop approach_cue(std::span<const Block*> path, size_t written);
  Stop diagnose(size_t written) const;

  bool has_branch_ahead(TntQueue bits) const;
  // These give null, and consume nothing, if the cues do not fit the block.
  const Block* step(const Block& block, TntQueue& bits);
  const Block* step_compressed_return(const Block& block, TntQueue& bits);
  const Block* step_to_target(const Block& block);

  const Block& step_direct(const Block& block);
  void track_calls(const Block& block, uint64_t target);

  BlockCache* cache_;
  CueReader cues_;
  const Block* block_ = nullptr;
  TntQueue bits_;
  ReturnStack<const Block*> calls_;  // the blocks that end in them
  uint64_t matched_returns_ = 0;
  size_t packet_offset_ = 0;
};

}  // namespace etwlens::ipt
