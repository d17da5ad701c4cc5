#include "decoder/ipt/flow/cue_reader.h"

#include "decoder/ipt/packets/tnt_queue.h"

namespace etwlens::ipt {

bool CueReader::interpret(Packet packet) {
  using enum PacketType;
  switch (packet.type) {
    case kLongTnt:
      if (TntQueue(packet.payload).empty()) return false;
      set(CueKind::kBits, packet.payload);
      return true;
    case kTip: set_address(CueKind::kTarget, packet); return true;
    case kTipEnable: set_address(CueKind::kEnable, packet); return true;
    case kTipDisable: set(packet.has_ip ? CueKind::kDisableAt : CueKind::kDisable, packet.payload); return true;
    case kFup: return interpret_fup(packet);
    case kPsb: read_status(); return true;
    case kOverflow: set_overflow(); return true;
    case kBad: set(CueKind::kDamage); return true;
    case kCut:
    case kEnd: set(CueKind::kEnd); return true;
    case kModeExec: change_mode(exec_mode(packet.payload)); return false;
    case kModeTsx: expect_fup(packet.has_ip ? FupRole::kStatus : FupRole::kAbort); return false;
    default:
      if (packet.has_ip) expect_fup(FupRole::kStatus);
      return false;
  }
}

bool CueReader::interpret_fup(Packet packet) {
  if (fup_role_ == FupRole::kStatus) {
    fup_role_ = FupRole::kSource;
    if (packet.has_ip) set(CueKind::kWaypoint, packet.payload);
    return packet.has_ip;
  }
  const CueKind asynchronous = fup_role_ == FupRole::kAbort ? CueKind::kAbort : CueKind::kSource;
  set_address(fup_role_ == FupRole::kRestart ? CueKind::kPosition : asynchronous, packet);
  return true;
}

void CueReader::set_address(CueKind kind, Packet packet) {
  set(packet.has_ip ? kind : CueKind::kDamage, packet.payload);
}

void CueReader::set_overflow() {
  set(CueKind::kOverflow);
  fup_role_ = FupRole::kRestart;
}

// A new mode takes effect at the next target. The same mode again reports the interrupt flag, with a FUP of its own.
void CueReader::change_mode(Mode mode) {
  if (mode == mode_) expect_fup(FupRole::kStatus);
  mode_ = mode;
}

void CueReader::expect_fup(FupRole role) {
  if (fup_role_ != FupRole::kRestart) fup_role_ = role;
}

// From a PSB to its PSBEND, packets only describe the state, in any order.
void CueReader::read_status() {
  using enum PacketType;
  std::optional<uint64_t> position;
  while (true) {
    const Packet packet = packets_.next();
    switch (packet.type) {
      case kPsbEnd: return set(position ? CueKind::kPosition : CueKind::kIdle, position.value_or(0));
      case kFup: position = packet.has_ip ? std::optional(packet.payload) : std::nullopt; break;
      case kModeExec: mode_ = exec_mode(packet.payload); break;
      case kOverflow: return set_overflow();
      case kCut:
      case kEnd: return set(CueKind::kEnd);
      case kPsb: position.reset(); break;
      case kShortTnt:
      case kLongTnt:
      case kTip:
      case kTipEnable:
      case kTipDisable: packets_.skip_to_psb(); [[fallthrough]];
      case kBad: return set(CueKind::kDamage);
      default: break;
    }
  }
}

}  // namespace etwlens::ipt
