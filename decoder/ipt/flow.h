#pragma once

#include <optional>
#include <span>
#include <vector>

#include "decoder/base/progress.h"
#include "decoder/ipt/block_cache.h"

namespace etwlens::ipt {

constexpr size_t kMaxListedGaps = 1000;
// Eight times what the largest file holds at the density of real traces.
constexpr uint64_t kMaxInstructions = uint64_t{1} << 34;
// More blocks in a row than this, with no packet between them, are taken for an endless loop.
constexpr size_t kMaxBlocksWithoutPacket = 4096;

enum class GapReason : uint8_t {
  kOverflow,
  kMissingCode,
  kInvalidInstruction,
  kMismatch,       // the code needs one kind of packet, and the trace has another
  kFailedReturn,   // a compressed return that cannot be right
  kUnknownReturn,  // a compressed return whose call lies in an earlier gap
  kEndlessLoop,
  kBadPacket,
};

struct Gap {
  GapReason reason{};
  std::optional<uint64_t> address;  // the first one not decoded, if it is known
  uint64_t instruction = 0;         // how many came before it
  size_t offset = 0;                // of the next packet not used
};

struct FlowSummary {
  uint64_t instructions = 0;
  size_t skipped_bytes = 0;
  uint64_t returns_checked = 0;
  uint64_t returns_failed = 0;
  uint64_t gap_count = 0;
  std::vector<Gap> gaps;  // the first kMaxListedGaps
  // There is no PSB, so the mode and the packets' boundaries are guessed.
  bool unsure = false;
  // If the trace ends while tracing is on: the first address that it does not prove to have run.
  std::optional<uint64_t> open_end;
};

// Why an instruction does not simply follow the one before.
enum class Entry : uint8_t { kStart, kResume, kInterrupt, kGap };

// Receives the path in order. This one drops it.
class PathSink {
 public:
  virtual ~PathSink() = default;

  // Each block ran whole. The pointers last only for the call.
  virtual void on_blocks(std::span<const Block* const> /*blocks*/) {}
  // Applies to the next block. Of several in a row, the last holds.
  virtual void on_entry(Entry /*entry*/) {}
};

// Reconstructs the path from an unwrapped trace, in constant memory apart from the cache. What cannot be decoded is
// a gap, not an exception; it throws only when cancelled or past a limit.
FlowSummary decode_flow(Bytes trace, BlockCache& cache, PathSink& sink, Progress& progress);

}  // namespace etwlens::ipt
