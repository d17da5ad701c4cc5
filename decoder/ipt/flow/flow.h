#pragma once

#include <optional>
#include <span>
#include <vector>

#include "decoder/base/progress.h"
#include "decoder/base/time.h"
#include "decoder/ipt/flow/block_cache.h"
#include "decoder/ipt/packets/clock_rates.h"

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

  bool operator==(const Gap&) const = default;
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
  // How often tracing went off without an address after a direct branch, in a trace that shows an address filter. With
  // erratum SKL014 that branch left the filter, and the instructions after it are not the ones that ran.
  uint64_t unsure_stops = 0;
  // If the trace ends while tracing is on: the first address that it does not prove to have run.
  std::optional<uint64_t> open_end;
  // Of the last timing packet, as on_time() counts. Nothing if there is none, or no times were asked for.
  std::optional<Nanos> end_time;
  // A clock's rate is neither given nor shown by the trace, so times rest on a common value.
  bool time_is_estimated = false;

  bool operator==(const FlowSummary&) const = default;
};

// Why an instruction does not simply follow the one before.
enum class Entry : uint8_t { kStart, kResume, kInterrupt, kGap };

enum class HaltReason : uint8_t {
  kInterrupt,  // or an exception; the next block is its handler's
  kAbort,      // a transaction was rolled back, though its instructions are in the path
  kPause,      // tracing went off
  kEnd,        // always the last that a sink hears
};

// The flow does not go on from where it is.
struct Halt {
  HaltReason reason{};
  std::optional<uint64_t> address;  // of the instruction that was next, if the trace tells
};

// Receives the path in order; StepSink adds how each block was left. Calls come one at a time, but for a long trace
// not all on the caller's thread. This one drops the path.
class PathSink {
 public:
  virtual ~PathSink() = default;

  // Each block ran whole, and none is empty. The blocks live as long as the cache.
  virtual void on_blocks(std::span<const Block* const> /*blocks*/) {}
  // Applies to the next block.
  virtual void on_entry(Entry /*entry*/) {}
  virtual void on_halt(const Halt& /*halt*/) {}
  // Every gap, also past kMaxListedGaps.
  virtual void on_gap(const Gap& /*gap*/) {}
  // When the next block began, since the trace's first timing packet. It only rises.
  virtual void on_time(Nanos /*time*/) {}
};

struct FlowOptions {
  // Asks for times, which makes the decode several times slower if the trace has any.
  std::optional<ClockRates> clock;
  size_t max_threads = SIZE_MAX;
  // A trace is decoded in segments, each from a PSB to the first one after this many bytes. The ring of
  // an ETW event is never split.
  size_t segment_bytes = size_t{32} << 10;
};

// Reconstructs the path from an unwrapped trace, in constant memory apart from the cache. What cannot be decoded is
// a gap, not an exception; it throws only when cancelled or past a limit. The number of threads changes no output.
FlowSummary decode_flow(Bytes trace, BlockCache& cache, PathSink& sink, Progress& progress,
                        const FlowOptions& options = {});

}  // namespace etwlens::ipt
