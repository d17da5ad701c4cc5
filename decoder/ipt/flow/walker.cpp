#include "decoder/ipt/flow/walker.h"

#include <utility>

namespace etwlens::ipt {
namespace {

bool names_an_address_ahead(CueKind kind) {
  return kind == CueKind::kSource || kind == CueKind::kAbort || kind == CueKind::kPosition ||
         kind == CueKind::kDisableAt;
}

bool ends_tracing(CueKind kind) {
  return kind == CueKind::kDisable || kind == CueKind::kDisableAt;
}

bool stands_for_lost_packets(CueKind kind) {
  return kind == CueKind::kOverflow || kind == CueKind::kDamage || kind == CueKind::kEnd;
}

// Whether the block's last instruction can be the one after which `cue` switches tracing off.
bool can_disable(const Block& block, const Cue& cue) {
  if (!ends_tracing(cue.kind)) return false;
  if (cue.kind == CueKind::kDisable) return !is_direct(block.branch) || block.branch == Branch::kCr3Write;
  if (block.branch == Branch::kConditional) return cue.value == block.target || cue.value == block.end();
  return !is_direct(block.branch);
}

}  // namespace

const Block& Walker::step_direct(const Block& block) {
  if (block.branch == Branch::kCall) state_.calls.push(block);
  return cache_->successor(block, true);
}

void Walker::track_calls(const Block& block, uint64_t target) {
  if (block.branch == Branch::kIndirectCall) state_.calls.push(block);
  if (block.branch == Branch::kReturn) state_.return_to(target);
}

// Unused bits stay: the processor may defer a TIP until the TNT that it was filling is out.
const Block* Walker::step_to_target(const Block& block) {
  const Cue& cue = state_.cues.current();
  if (cue.kind != CueKind::kTarget) return nullptr;
  const Block& next = cache_->at(cue.value, cue.mode);
  track_calls(block, next.address);
  state_.cues.advance();
  return &next;
}

const Block* Walker::step_compressed_return(const Block& block) {
  if (!state_.bits.front() || state_.calls.empty()) return nullptr;
  state_.bits.pop();
  ++state_.matched_returns;
  const Block& call = state_.calls.pop();
  return call.mode == block.mode ? &cache_->successor(call, false) : &cache_->at(call.end(), block.mode);
}

const Block* Walker::step(const Block& block) {
  if (is_direct(block.branch)) return &step_direct(block);
  if (state_.bits.empty() && state_.cues.current().kind == CueKind::kBits) {
    state_.bits = TntQueue(state_.cues.current().value);
    state_.cues.advance();
  }
  if (block.branch == Branch::kConditional)
    return state_.bits.empty() ? nullptr : &cache_->successor(block, state_.bits.pop());
  // The TIP of a return is never deferred, so an unused bit is the return's own.
  if (block.branch == Branch::kReturn && !state_.bits.empty()) return step_compressed_return(block);
  return block.count == 0 ? nullptr : step_to_target(block);
}

// While a bit or a target is waiting, nothing asynchronous can have come first.
bool Walker::has_branch_ahead() const {
  return !state_.bits.empty() || state_.cues.current().kind == CueKind::kBits ||
         state_.cues.current().kind == CueKind::kTarget;
}

// Only direct branches can lie between here and the place of the cue.
Stop Walker::approach_cue(std::span<const Block*> path, size_t written) {
  const Cue& cue = state_.cues.current();
  for (; written < path.size(); ++written) {
    const Block& block = *state_.block;
    if (names_an_address_ahead(cue.kind)) {
      const std::optional<uint8_t> index = block.index_of(wrap_address(cue.value, block.mode));
      if (index) return {StopReason::kArrived, written, *index};
    }
    if (block.count > 0 && can_disable(block, cue)) {
      track_calls(block, cue.value);
      note_stop(block);
      path[written] = &block;
      return {StopReason::kArrived, written + 1};
    }
    if (!is_direct(block.branch)) return diagnose(written);
    if (block.branch == Branch::kJump || block.branch == Branch::kCall) branched_before_ = state_.cues.offset();
    path[written] = &block;
    state_.block = &step_direct(block);
  }
  return {StopReason::kFull, written};
}

void Walker::note_stop(const Block& last) {
  if (state_.cues.current().kind != CueKind::kDisable || branched_before_ != state_.cues.offset()) return;
  ++state_.blind_stops.count;
  state_.blind_stops.any_at_near_branch |= !is_far(last.branch) && last.branch != Branch::kCr3Write;
}

Stop Walker::diagnose(size_t written) const {
  if (state_.block->count == 0) return {StopReason::kNoCode, written};
  const auto before_branch = static_cast<uint8_t>(state_.block->count - 1);
  if (state_.block->branch == Branch::kReturn && !state_.bits.empty()) {
    return {state_.bits.front() ? StopReason::kEmptyStack : StopReason::kBadReturn, written, before_branch};
  }
  const bool is_lost = stands_for_lost_packets(state_.cues.current().kind);
  return {is_lost ? StopReason::kNoEvidence : StopReason::kMismatch, written, before_branch};
}

Stop Walker::walk(std::span<const Block*> path) {
  packet_offset_ = state_.cues.offset();
  size_t written = 0;
  while (written < path.size() && has_branch_ahead()) {
    const Block* next = step(*state_.block);
    if (next == nullptr) return diagnose(written);
    path[written++] = std::exchange(state_.block, next);
    if (state_.cues.offset() != packet_offset_) return {StopReason::kPacket, written};
  }
  if (written == path.size()) return {StopReason::kFull, written};
  const CueKind kind = state_.cues.current().kind;
  if (kind == CueKind::kWaypoint) {
    if (state_.block->count == 0) return diagnose(written);
    state_.cues.advance();
    return {StopReason::kWaypoint, written};
  }
  if (names_an_address_ahead(kind) || ends_tracing(kind)) return approach_cue(path, written);
  // An interrupt may be among what was lost, so even the straight code ahead is not known to have run.
  return {stands_for_lost_packets(kind) ? StopReason::kNoEvidence : StopReason::kMismatch, written};
}

}  // namespace etwlens::ipt
