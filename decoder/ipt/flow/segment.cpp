#include "decoder/ipt/flow/segment.h"

#include <algorithm>

#include "decoder/ipt/flow/path_buffer.h"
#include "decoder/ipt/flow/rejoin.h"
#include "decoder/ipt/flow/sprinter.h"

namespace etwlens::ipt {
namespace {

constexpr size_t kMaxStatusPackets = 256;

// The end of the status packets of the PSB at `psb`, if they are whole and leave nothing to earlier packets.
std::optional<size_t> end_of_whole_status(Bytes trace, size_t psb) {
  using enum PacketType;
  PacketReader reader(trace.first(std::min(trace.size(), psb + kMaxStatusPackets * opcodes::kPsb.size())), psb);
  reader.next();
  bool has_mode = false;
  for (size_t count = 0; count < kMaxStatusPackets; ++count) {
    switch (reader.next().type) {
      case kPsbEnd: return has_mode ? std::optional(reader.offset()) : std::nullopt;
      case kModeExec: has_mode = true; break;
      case kShortTnt:
      case kLongTnt:
      case kTip:
      case kTipEnable:
      case kTipDisable:
      case kPsb:
      case kOverflow:
      case kBad: return std::nullopt;
      default: break;
    }
  }
  return std::nullopt;
}

// Decides where the walker starts, and what it means when the walker stops.
class SegmentDecoder {
 public:
  SegmentDecoder(const SegmentJob& job, BlockCache& cache, SegmentListener& listener)
      : job_(job),
        cache_(cache),
        listener_(listener),
        path_(listener),
        sprinter_(cache, listener),
        walker_(cache, CueReader(job.trace.first(job.segment.end), job.segment.start)) {}

  SegmentTotals run(const Progress& progress) {
    while (state_ == State::kWalking || (cue().kind != CueKind::kEnd && offset() < job_.segment.seam)) {
      progress.check();
      if (state_ == State::kWalking) {
        walk(progress);
      } else {
        take_cue();
      }
    }
    totals_.returns_checked = flow_.matched_returns;
    totals_.blind_stops = flow_.blind_stops.count;
    totals_.shows_filter |= flow_.blind_stops.any_at_near_branch;
    return totals_;
  }

 private:
  enum class State : uint8_t {
    kStarting,  // a TIP may give the first address
    kWalking,
    kArrived,  // where the current cue applies
    kPaused,
    kLost,    // in a gap; a TIP may lead out of it
    kMisled,  // in a gap after a contradiction; only a cue that gives the whole state leads out
  };

  const Cue& cue() const { return flow_.cues.current(); }
  size_t offset() const { return flow_.cues.offset(); }

  void walk(const Progress& progress) {
    if (!job_.tells_packets && path_.empty()) sprinter_.sprint(flow_, progress);
    const Stop stop = walker_.walk(path_.free_space());
    path_.commit(stop.blocks);
    if (stop.reason == StopReason::kFull) {
      if (const std::optional<uint64_t> loop = path_.make_room()) open_gap(GapReason::kEndlessLoop, loop);
      return;
    }
    path_.flush(stop.instructions > 0 ? &cache_.prefix(*flow_.block, stop.instructions) : nullptr);
    if (stop.reason == StopReason::kPacket) return tell_packet(walker_.packet_offset());
    if (stop.reason == StopReason::kWaypoint) return;
    state_ = State::kArrived;
    if (stop.reason != StopReason::kArrived) explain(stop.reason, flow_.block->prefix(stop.instructions).end());
  }

  void explain(StopReason reason, uint64_t address) {
    if (reason == StopReason::kNoEvidence) return take_loss(address);
    if (reason == StopReason::kMismatch) return open_gap(GapReason::kMismatch, address);
    if (reason == StopReason::kNoCode) {
      const bool is_missing = flow_.block->branch == Branch::kMissing;
      return open_gap(is_missing ? GapReason::kMissingCode : GapReason::kInvalidInstruction, address);
    }
    if (reason == StopReason::kEmptyStack && !knows_every_call_) return open_gap(GapReason::kUnknownReturn, address);
    ++totals_.returns_failed;
    open_gap(GapReason::kFailedReturn, address);
  }

  // The current cue stands for packets that are not there.
  void take_loss(std::optional<uint64_t> address) {
    if (cue().kind == CueKind::kEnd && job_.segment.seam == job_.trace.size()) {
      totals_.open_end = address;
      return;
    }
    open_gap(cue().kind == CueKind::kOverflow ? GapReason::kOverflow : GapReason::kBadPacket, address);
    flow_.cues.advance();
  }

  void take_cue() {
    const Cue taken = cue();
    // Before the first whole address, those that cannot be expanded are to be expected.
    const bool is_expected = state_ == State::kStarting && !job_.has_psb;
    if (taken.kind == CueKind::kOverflow || (taken.kind == CueKind::kDamage && !is_expected)) return take_loss({});
    const bool is_branch = taken.kind == CueKind::kBits || taken.kind == CueKind::kTarget;
    if (is_branch && state_ == State::kPaused) open_gap(GapReason::kMismatch, {});
    tell_packet(flow_.cues.packets().offset());  // its end, as a PSB's time lies within it
    flow_.cues.advance();
    switch (taken.kind) {
      case CueKind::kBits: skipped_bits_ = TntQueue(taken.value); break;
      case CueKind::kTarget: try_to_rejoin(taken); break;
      case CueKind::kSource: take_source(taken, HaltReason::kInterrupt); break;
      case CueKind::kAbort: take_source(taken, HaltReason::kAbort); break;
      case CueKind::kPosition: take_position(taken); break;
      case CueKind::kWaypoint: take_waypoint(taken); break;
      case CueKind::kIdle: start_afresh(); [[fallthrough]];
      case CueKind::kDisable: pause({}); break;
      case CueKind::kDisableAt:
        totals_.shows_filter = true;
        pause(taken.value);
        break;
      case CueKind::kEnable: enter(taken); break;
      default: break;
    }
  }

  void take_source(const Cue& source, HaltReason reason) {
    const Cue next = cue();
    if (next.kind == CueKind::kTarget) {
      listener_.on_halt({reason, source.value});
      tell_packet(offset());
      flow_.cues.advance();
      return enter(next);
    }
    if (next.kind == CueKind::kDisable || next.kind == CueKind::kDisableAt) return pause(source.value);
    if (next.kind != CueKind::kEnable) take_waypoint(source);
  }

  // Events have their FUPs even while branches are not traced.
  void take_waypoint(const Cue& waypoint) {
    if (state_ != State::kPaused) enter(waypoint);
  }

  void take_position(const Cue& position) {
    start_afresh();
    // Erratum BDM70: a PSB just before tracing goes on may give an address as though it were on already.
    if (cue().kind == CueKind::kEnable) return pause({});
    enter(position);
  }

  void start_afresh() {
    flow_.calls.clear();
    knows_every_call_ = true;
  }

  void try_to_rejoin(const Cue& target) {
    if (state_ != State::kLost && state_ != State::kStarting) return;
    const Block& block = cache_.at(target.value, target.mode);
    if (block.count == 0) {
      // Without a gap so far, nothing would tell the user which code to supply.
      if (state_ == State::kStarting) enter(target);
    } else if (const std::optional<TntQueue> bits = bits_after_target(walker_, block, skipped_bits_)) {
      enter(target, *bits);
    }
  }

  void tell_packet(size_t packet) {
    if (job_.tells_packets) listener_.on_packet(packet);
  }

  void pause(std::optional<uint64_t> address) {
    listener_.on_halt({HaltReason::kPause, address});
    state_ = State::kPaused;
  }

  void enter(const Cue& at, TntQueue bits = {}) {
    walker_.enter(cache_.at(at.value, at.mode), bits);
    state_ = State::kWalking;
  }

  void open_gap(GapReason reason, std::optional<uint64_t> address) {
    listener_.on_gap({.reason = reason, .address = address, .offset = offset()});
    // Only these leave the code beyond doubt. With erratum SKD010, a TIP is all that follows an overflow.
    const bool is_overflow = reason == GapReason::kOverflow;
    const bool trusts_code = is_overflow || reason == GapReason::kMissingCode || reason == GapReason::kUnknownReturn;
    state_ = trusts_code ? State::kLost : State::kMisled;
    skipped_bits_ = is_overflow ? TntQueue() : flow_.bits;
    flow_.calls.clear();
    knows_every_call_ = false;
  }

  const SegmentJob& job_;
  BlockCache& cache_;
  SegmentListener& listener_;
  PathBuffer path_;
  Sprinter sprinter_;
  Walker walker_;
  WalkState& flow_ = walker_.state();
  SegmentTotals totals_;
  State state_ = State::kStarting;
  bool knows_every_call_ = false;  // whose return the processor may still compress
  TntQueue skipped_bits_;
};

}  // namespace

std::vector<Segment> split_trace(Bytes trace, size_t start, size_t bytes) {
  std::vector<Segment> segments;
  const auto far_enough = [&] { return start + std::min(std::max(bytes, opcodes::kPsb.size()), trace.size() - start); };
  for (size_t seam = find_psb(trace, far_enough()); seam < trace.size();) {
    if (const std::optional<size_t> end = end_of_whole_status(trace, seam)) {
      segments.push_back({start, seam, *end});
      start = seam;
    }
    seam = find_psb(trace, std::max(far_enough(), seam + 1));
  }
  segments.push_back({start, trace.size(), trace.size()});
  return segments;
}

SegmentTotals decode_segment(const SegmentJob& job, BlockCache& cache, SegmentListener& listener,
                             const Progress& progress) {
  return SegmentDecoder(job, cache, listener).run(progress);
}

}  // namespace etwlens::ipt
