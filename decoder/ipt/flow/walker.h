#pragma once

#include <optional>
#include <span>

#include "decoder/ipt/flow/block_cache.h"
#include "decoder/ipt/flow/cue_reader.h"
#include "decoder/ipt/flow/pending_calls.h"
#include "decoder/ipt/packets/tnt_queue.h"

namespace etwlens::ipt {

enum class StopReason : uint8_t {
  kFull,        // there is no more room for blocks
  kPacket,      // the last block was the first to use a packet
  kWaypoint,    // it passed such a cue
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

// Tracing went off without an address, and a direct jump or call lay on the way there.
struct BlindStops {
  uint64_t count = 0;
  bool any_at_near_branch = false;  // which only an address filter can cause
};

struct WalkState {
  CueReader cues;
  const Block* block = nullptr;  // the next to run
  TntQueue bits;                 // what is left of the last TNT
  PendingCalls calls;
  uint64_t matched_returns = 0;
  BlindStops blind_stops;

  // An uncompressed return pops its call too. If it goes elsewhere, as in a retpoline, that is no fault.
  void return_to(uint64_t target) {
    if (!calls.empty() && calls.pop().end() == target) ++matched_returns;
  }
};

// Follows code and cues together, a block at a time, for as long as they agree and nothing interrupts. A copy walks
// on its own.
class Walker {
 public:
  Walker(BlockCache& cache, const CueReader& cues) : cache_(&cache), state_{cues} {}

  WalkState& state() { return state_; }
  // Where the packet of the last kPacket starts.
  size_t packet_offset() const { return packet_offset_; }

  void enter(const Block& block, TntQueue bits) {
    state_.block = &block;
    state_.bits = bits;
  }

  // Writes the blocks that ran to `path`. enter() comes first, and again after kArrived or any later reason.
  Stop walk(std::span<const Block*> path);

 private:
  Stop approach_cue(std::span<const Block*> path, size_t written);
  void note_stop(const Block& last);
  Stop diagnose(size_t written) const;
  bool has_branch_ahead() const;

  // These give null if the cues do not fit the block.
  const Block* step(const Block& block);
  const Block* step_compressed_return(const Block& block);
  const Block* step_to_target(const Block& block);

  const Block& step_direct(const Block& block);
  void track_calls(const Block& block, uint64_t target);

  BlockCache* cache_;
  WalkState state_;
  size_t packet_offset_ = 0;
  std::optional<size_t> branched_before_;  // the offset of the last cue that was approached through a direct branch
};

}  // namespace etwlens::ipt
