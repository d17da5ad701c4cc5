#pragma once

#include <string>
#include <string_view>

#include "decoder/base/bytes.h"

namespace etwlens::ipt {

enum class PacketType : uint8_t {
  kPad,
  kShortTnt,
  kLongTnt,
  kTip,
  kTipEnable,
  kTipDisable,
  kFup,
  kModeExec,
  kModeTsx,
  kPsb,
  kPsbEnd,
  kOverflow,
  kStop,
  kPip,
  kVmcs,
  kTsc,
  kMtc,
  kCyc,
  kCbr,
  kTma,
  kMnt,
  kPtw,
  kExstop,
  kMwait,
  kPwre,
  kPwrx,
  kCfe,
  kEvd,
  kTrig,
  kBad,  // not a packet: bytes that cannot be read, up to the next PSB
  kCut,  // not a packet: the start of one at the end of the trace
  kEnd,
};

constexpr size_t kPacketTypeCount = static_cast<size_t>(PacketType::kEnd);

struct Packet {
  PacketType type = PacketType::kEnd;
  // A TIP or FUP: `payload` is a whole address. Any other: the next FUP belongs to this packet, and is no interrupt.
  bool has_ip = false;
  // The bytes after the opcode, as a number. For a TNT the bits with their start mark, and for a CYC the count.
  uint64_t payload = 0;
};

// How the processor reads code.
enum class Mode : uint8_t { k16Bit = 16, k32Bit = 32, k64Bit = 64 };

constexpr uint64_t kModeExec64 = 1;
constexpr uint64_t kModeExec32 = 2;
constexpr uint64_t kModeTsxBegun = 1;
constexpr uint64_t kModeTsxAborted = 2;

constexpr Mode exec_mode(uint64_t payload) {
  if ((payload & kModeExec64) != 0) return Mode::k64Bit;
  return (payload & kModeExec32) != 0 ? Mode::k32Bit : Mode::k16Bit;
}

// "tnt.8", "tip.pge": the names that Intel's tools print.
std::string_view packet_name(PacketType type);
// The payload for a reader, such as an address or "TNNT". Empty for a packet that has none.
std::string describe(const Packet& packet);

}  // namespace etwlens::ipt
