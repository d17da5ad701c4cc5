#include "decoder/ipt/walker.h"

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

inline const Block& Walker::step_direct(const Block& block) {
  if (block.branch == Branch::kCall) calls_.push(&block);
  return cache_->successor(block, true);
}

// An uncompressed return pops its call too. If it goes elsewhere, as in a retpoline, that is no fault.
inline void Walker::track_calls(const Block& block, uint64_t target) {
  if (block.branch == Branch::kIndirectCall) calls_.push(&block);
  if (block.branch == Branch::kReturn && !calls_.empty() && calls_.pop()->end() == target) ++matched_returns_;
}

// Unused bits stay: the processor may defer a TIP until the TNT that it was filling is out.
inline const Block* Walker::step_to_target(const Block& block) {
  const Cue& cue = cues_.current();
  if (cue.kind != CueKind::kTarget) return nullptr;
  const Block& next = cache_->at(cue.value, cue.mode);
  track_calls(block, next.address);
  cues_.advance();
  return &next;
}

inline const Block* Walker::step_compressed_return(const Block& block, TntQueue& bits) {
  if (!bits.front() || calls_.empty()) return nullptr;
  bits.pop();
  ++matched_returns_;
  const Block& call = *calls_.pop();
  return call.mode == block.mode ? &cache_->successor(call, false) : &cache_->at(call.end(), block.mode);
}

inline const Block* Walker::step(const Block& block, TntQueue& bits) {
  if (is_direct(block.branch)) return &step_direct(block);
  if (bits.empty() && cues_.current().kind == CueKind::kBits) {
    bits = TntQueue(cues_.current().value);
    cues_.advance();
  }
  if (block.branch == Branch::kConditional) return bits.empty() ? nullptr : &cache_->successor(block, bits.pop());
  // The TIP of a return is never deferred, so an unused bit is the return's own.
  if (block.branch == Branch::kReturn && !bits.empty()) return step_compressed_return(block, bits);
  return block.count == 0 ? nullptr : step_to_target(block);
}

// While a bit or a target is waiting, nothing asynchronous can have come first.
inline bool Walker::has_branch_ahead(TntQueue bits) const {
  return !bits.empty() || cues_.current().kind == CueKind::kBits || cues_.current().kind == CueKind::kTarget;
}

size_t Walker::follow_branches(std::span<const Block*> path) {
  const Block* block = block_;
  TntQueue bits = bits_;
  size_t written = 0;
  while (written < path.size() && has_branch_ahead(bits)) {
    const Block* next = step(*block, bits);
    if (next == nullptr) break;
    path[written++] = block;
    block = next;
  }
  block_ = block;
  bits_ = bits;
  return written;
}

// Only direct branches can lie between here and the place of the cue.
Stop Walker::approach_cue(std::span<const Block*> path, size_t written) {
  const Cue& cue = cues_.current();
  for (; written < path.size(); ++written) {
    const Block& block = *block_;
    if (names_an_address_ahead(cue.kind)) {
      const std::optional<uint8_t> index = block.index_of(wrap_address(cue.value, block.mode));
      if (index) return {StopReason::kArrived, written, *index};
    }
    if (block.count > 0 && can_disable(block, cue)) {
      track_calls(block, cue.value);
      path[written] = &block;
      return {StopReason::kArrived, written + 1};
    }
    if (!is_direct(block.branch)) return diagnose(written);
    path[written] = &block;
    block_ = &step_direct(block);
  }
  return {StopReason::kFull, written};
}

Stop Walker::diagnose(size_t written) const {
  if (block_->count == 0) return {StopReason::kNoCode, written};
  const auto before_branch = static_cast<uint8_t>(block_->count - 1);
  if (block_->branch == Branch::kReturn && !bits_.empty()) {
    return {bits_.front() ? StopReason::kEmptyStack : StopReason::kBadReturn, written, before_branch};
  }
  const bool is_lost = stands_for_lost_packets(cues_.current().kind);
  return {is_lost ? StopReason::kNoEvidence : StopReason::kMismatch, written, before_branch};
}

Stop Walker::conclude(std::span<const Block*> path, size_t written) {
  if (written == path.size()) return {StopReason::kFull, written};
  if (has_branch_ahead(bits_)) return diagnose(written);
  const CueKind kind = cues_.current().kind;
  if (names_an_address_ahead(kind) || ends_tracing(kind)) return approach_cue(path, written);
  // An interrupt may be among what was lost, so even the straight code ahead is not known to have run.
  return {stands_for_lost_packets(kind) ? StopReason::kNoEvidence : StopReason::kMismatch, written};
}

Stop Walker::walk(std::span<const Block*> path) {
  return conclude(path, follow_branches(path));
}

Stop Walker::walk_to_packet(std::span<const Block*> path) {
  packet_offset_ = cues_.offset();
  size_t written = 0;
  while (written < path.size() && follow_branches(path.subspan(written, 1)) == 1) {
    ++written;
    if (cues_.offset() != packet_offset_) return {StopReason::kPacket, written};
  }
  return conclude(path, written);
}

}  // namespace etwlens::ipt
