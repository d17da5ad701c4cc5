#pragma once

#include "decoder/ipt/packets/packet_reader.h"

namespace etwlens::ipt {

enum class CueKind : uint8_t {
  kBits,       // the outcomes of conditional branches and compressed returns
  kTarget,     // where an indirect branch, a return or an interrupt went
  kSource,     // something asynchronous came before the instruction at this address; the next cue says what
  kAbort,      // like kSource, and a transaction was rolled back
  kPosition,   // the flow is at this address, and no earlier call will have its return compressed
  kWaypoint,   // the flow passes this address, with no bits left; it is of use only in a gap
  kIdle,       // like kPosition, but tracing is off
  kEnable,     // tracing goes on at this address
  kDisableAt,  // tracing goes off when the flow reaches this address
  kDisable,    // tracing goes off at the next branch that needs a cue
  kOverflow,   // the processor lost packets
  kDamage,     // packets that cannot be read, or that lack their address
  kEnd,
};

// What one or several packets say about the flow.
struct Cue {
  CueKind kind = CueKind::kEnd;
  Mode mode = Mode::k64Bit;
  uint64_t value = 0;  // an address, or for kBits a TNT's payload
};

// Drops the packets that do not steer the flow, and binds those that belong together. It is cheap to copy.
class CueReader {
 public:
  CueReader(Bytes trace, size_t start) : packets_(trace, start) { advance(); }

  const Cue& current() const { return cue_; }
  // Where the current cue's last packet starts.
  size_t offset() const { return offset_; }
  // Past the current cue.
  PacketReader& packets() { return packets_; }

  void advance() {
    while (true) {
      offset_ = packets_.offset();
      const Packet packet = packets_.next();
      if (packet.type == PacketType::kShortTnt) return set(CueKind::kBits, packet.payload);
      if (packet.type == PacketType::kTip && packet.has_ip) return set(CueKind::kTarget, packet.payload);
      const bool is_filler =
          packet.type == PacketType::kPad || packet.type == PacketType::kCyc || packet.type == PacketType::kMtc;
      if (!is_filler && interpret(packet)) return;
    }
  }

 private:
  // What the next FUP means.
  enum class FupRole : uint8_t { kSource, kAbort, kStatus, kRestart };

  void set(CueKind kind, uint64_t value = 0) {
    cue_.kind = kind;
    cue_.mode = mode_;
    cue_.value = value;
    fup_role_ = FupRole::kSource;
  }

  // These return whether the packet made a cue.
  bool interpret(Packet packet);
  bool interpret_fup(Packet packet);

  void set_address(CueKind kind, Packet packet);
  void set_overflow();
  void change_mode(Mode mode);
  void expect_fup(FupRole role);
  void read_status();

  PacketReader packets_;
  Cue cue_;
  size_t offset_ = 0;
  Mode mode_ = Mode::k64Bit;
  FupRole fup_role_ = FupRole::kSource;
};

}  // namespace etwlens::ipt
