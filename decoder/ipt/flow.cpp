#include "decoder/ipt/flow.h"

#include <utility>

#include "decoder/ipt/path_buffer.h"
#include "decoder/ipt/rejoin.h"
#include "decoder/ipt/walker.h"

namespace etwlens::ipt {
namespace {

// Decides where the walker starts, and what it means when the walker stops.
class FlowDecoder {
 public:
  FlowDecoder(Bytes trace, size_t start, BlockCache& cache, PathSink& sink)
      : trace_size_(trace.size()), cache_(cache), sink_(sink), path_(sink), walker_(cache, CueReader(trace, start)) {
    summary_.skipped_bytes = start;
    summary_.unsure = find_psb(trace, start) == trace.size();
  }

  FlowSummary run(Progress& progress) && {
    while (state_ == State::kWalking || cue().kind != CueKind::kEnd) {
      progress.report(walker_.cues().offset(), trace_size_);
      if (state_ == State::kWalking) {
        walk();
      } else {
        take_cue();
      }
    }
    summary_.instructions = path_.instructions();
    summary_.returns_checked = walker_.matched_returns();
    return std::move(summary_);
  }

 private:
  enum class State : uint8_t {
    kWalking,
    kWaiting,  // in step with the trace, which is paused or has a cue to deliver
    kLost,     // in a gap; a TIP may lead out of it
    kMisled,   // in a gap after a contradiction; only a cue that gives the whole state leads out
  };

  const Cue& cue() { return walker_.cues().current(); }

  void walk() {
    const Stop stop = walker_.walk(path_.free_space());
    path_.commit(stop.blocks);
    if (stop.reason == StopReason::kFull) {
      if (const std::optional<uint64_t> loop = path_.make_room()) open_gap(GapReason::kEndlessLoop, loop);
      return;
    }
    path_.flush(walker_.block(), stop.instructions);
    state_ = State::kWaiting;
    if (stop.reason != StopReason::kArrived) explain(stop.reason, walker_.block().prefix(stop.instructions).end());
  }

  void explain(StopReason reason, uint64_t address) {
    if (reason == StopReason::kNoEvidence) return take_loss(address);
    if (reason == StopReason::kMismatch) return open_gap(GapReason::kMismatch, address);
    if (reason == StopReason::kNoCode) {
      const bool is_missing = walker_.block().branch == Branch::kMissing;
      return open_gap(is_missing ? GapReason::kMissingCode : GapReason::kInvalidInstruction, address);
    }
    if (reason == StopReason::kEmptyStack && !knows_every_call_) return open_gap(GapReason::kUnknownReturn, address);
    ++summary_.returns_failed;
    open_gap(GapReason::kFailedReturn, address);
  }

  // The current cue stands for packets that are not there.
  void take_loss(std::optional<uint64_t> address) {
    if (cue().kind == CueKind::kEnd) {
      summary_.open_end = address;
      return;
    }
    open_gap(cue().kind == CueKind::kOverflow ? GapReason::kOverflow : GapReason::kBadPacket, address);
    walker_.cues().advance();
  }

  void take_cue() {
    const Cue taken = cue();
    if (taken.kind == CueKind::kOverflow || taken.kind == CueKind::kDamage) {
      // Before the first whole address, those that cannot be expanded are to be expected.
      if (taken.kind == CueKind::kOverflow || entry_ != Entry::kStart || !summary_.unsure) return take_loss({});
    }
    const bool is_branch = taken.kind == CueKind::kBits || taken.kind == CueKind::kTarget;
    if (is_branch && state_ == State::kWaiting) open_gap(GapReason::kMismatch, {});
    walker_.cues().advance();
    switch (taken.kind) {
      case CueKind::kBits: skipped_bits_ = TntQueue(taken.value); break;
      case CueKind::kTarget: try_to_rejoin(taken); break;
      case CueKind::kSource: take_source(taken); break;
      case CueKind::kPosition: take_position(taken); break;
      case CueKind::kIdle: knows_every_call_ = true; [[fallthrough]];
      case CueKind::kDisable:
      case CueKind::kDisableAt: pause(); break;
      case CueKind::kEnable: enter(taken); break;
      default: break;
    }
  }

  void take_source(const Cue& source) {
    const Cue next = cue();
    if (next.kind == CueKind::kTarget) {
      walker_.cues().advance();
      if (!entry_) entry_ = Entry::kInterrupt;
      return enter(next);
    }
    const bool tracing_switches =
        next.kind == CueKind::kDisable || next.kind == CueKind::kDisableAt || next.kind == CueKind::kEnable;
    if (!tracing_switches) enter(source);
  }

  void take_position(const Cue& position) {
    knows_every_call_ = true;
    // Erratum BDM70: a PSB just before tracing goes on may give an address as though it were on already.
    if (cue().kind != CueKind::kEnable) enter(position);
  }

  void try_to_rejoin(const Cue& target) {
    if (state_ != State::kLost) return;
    const Block& block = cache_.at(target.value, target.mode);
    if (block.count == 0) {
      // Without a gap so far, nothing would tell the user which code to supply.
      if (summary_.gap_count == 0) enter(target);
    } else if (const std::optional<TntQueue> bits = bits_after_target(walker_, block, skipped_bits_)) {
      enter(target, *bits);
    }
  }

  void pause() {
    state_ = State::kWaiting;
    if (!entry_) entry_ = Entry::kResume;
  }

  void enter(const Cue& at, TntQueue bits = {}) {
    if (const std::optional<Entry> entry = std::exchange(entry_, std::nullopt)) sink_.on_entry(*entry);
    walker_.enter(cache_.at(at.value, at.mode), bits);
    state_ = State::kWalking;
  }

  void open_gap(GapReason reason, std::optional<uint64_t> address) {
    record({reason, address, path_.instructions(), walker_.cues().offset()});
    // Only these two leave what was decoded so far beyond doubt.
    state_ = reason == GapReason::kMissingCode || reason == GapReason::kUnknownReturn ? State::kLost : State::kMisled;
    skipped_bits_ = walker_.unused_bits();
    entry_ = Entry::kGap;
    walker_.forget_calls();
    knows_every_call_ = false;
  }

  void record(const Gap& gap) {
    const bool only_continues = gap.reason == GapReason::kMissingCode && last_missing_code_ == gap.instruction;
    if (gap.reason == GapReason::kMissingCode) last_missing_code_ = gap.instruction;
    if (only_continues) return;
    if (++summary_.gap_count <= kMaxListedGaps) summary_.gaps.push_back(gap);
  }

  size_t trace_size_;
  BlockCache& cache_;
  PathSink& sink_;
  PathBuffer path_;
  Walker walker_;
  FlowSummary summary_;
  State state_ = State::kLost;
  std::optional<Entry> entry_ = Entry::kStart;  // to be told before the next block
  bool knows_every_call_ = false;               // whose return the processor may still compress
  TntQueue skipped_bits_;
  std::optional<uint64_t> last_missing_code_;  // as a place in the path
};

}  // namespace

FlowSummary decode_flow(Bytes trace, BlockCache& cache, PathSink& sink, Progress& progress) {
  return FlowDecoder(trace, find_start(trace), cache, sink).run(progress);
}

}  // namespace etwlens::ipt
