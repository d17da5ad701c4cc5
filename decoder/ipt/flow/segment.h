#pragma once

#include <vector>

#include "decoder/ipt/flow/flow.h"

namespace etwlens::ipt {

// A stretch of a trace that decodes on its own, as no state lasts past a PSB.
struct Segment {
  size_t start = 0;
  size_t seam = 0;  // the PSB at which the next segment starts; for the last, the trace's size
  size_t end = 0;   // past that PSB's status packets, which tell where this segment's path ends
};

// At least one. Each but the last has `bytes` or more.
std::vector<Segment> split_trace(Bytes trace, size_t start, size_t bytes);

// Hears what a segment holds, in order.
class SegmentListener {
 public:
  virtual ~SegmentListener() = default;

  virtual void on_blocks(std::span<const Block* const> blocks, uint64_t instructions) = 0;
  virtual void on_halt(const Halt& halt) = 0;
  // Its `instruction` is not set.
  virtual void on_gap(const Gap& gap) = 0;
  // The next block began at the time that the packets before this offset tell.
  virtual void on_packet(size_t offset) = 0;
};

struct SegmentTotals {
  uint64_t returns_checked = 0;
  uint64_t returns_failed = 0;
  std::optional<uint64_t> open_end;
  uint64_t blind_stops = 0;
  bool shows_filter = false;
};

struct SegmentJob {
  Bytes trace;
  Segment segment;
  bool has_psb = true;
  bool tells_packets = false;
};

SegmentTotals decode_segment(const SegmentJob& job, BlockCache& cache, SegmentListener& listener,
                             const Progress& progress);

}  // namespace etwlens::ipt
