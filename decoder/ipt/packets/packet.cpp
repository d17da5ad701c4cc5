#include "decoder/ipt/packets/packet.h"

#include <array>

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "decoder/ipt/packets/tnt_queue.h"

namespace etwlens::ipt {
namespace {

constexpr std::array<std::string_view, kPacketTypeCount> kNames = {
    "pad",    "tnt.8", "tnt.64", "tip",  "tip.pge", "tip.pgd", "fup",  "mode.exec", "mode.tsx", "psb", "psbend",
    "ovf",    "stop",  "pip",    "vmcs", "tsc",     "mtc",     "cyc",  "cbr",       "tma",      "mnt", "ptw",
    "exstop", "mwait", "pwre",   "pwrx", "cfe",     "evd",     "trig", "bad",       "cut"};

std::string describe_bits(TntQueue bits) {
  std::string text;
  while (!bits.empty()) text += bits.pop() ? 'T' : 'N';
  return text;
}

std::string describe_transaction(uint64_t payload) {
  if ((payload & kModeTsxAborted) != 0) return "aborted";
  return (payload & kModeTsxBegun) != 0 ? "inside" : "outside";
}

}  // namespace

std::string_view packet_name(PacketType type) {
  return kNames.at(static_cast<size_t>(type));
}

std::string describe(const Packet& packet) {
  using enum PacketType;
  switch (packet.type) {
    case kShortTnt:
    case kLongTnt: return describe_bits(TntQueue(packet.payload));
    case kTip:
    case kTipEnable:
    case kTipDisable:
    case kFup: return packet.has_ip ? hex_address(packet.payload) : "";
    case kModeExec: return fmt::format("{}-bit", static_cast<int>(exec_mode(packet.payload)));
    case kModeTsx: return describe_transaction(packet.payload);
    case kPip: return "cr3 " + hex_address(packet.payload >> 1 << 5);
    case kVmcs: return hex_address(packet.payload << 12);
    case kCbr: return std::to_string(packet.payload & 0xFF);
    case kTma: return fmt::format("ctc {}, fast counter {}", packet.payload & 0xFFFF, packet.payload >> 24 & 0x1FF);
    case kTsc:
    case kMtc:
    case kCyc: return std::to_string(packet.payload);
    case kMnt:
    case kPtw:
    case kMwait:
    case kPwre:
    case kPwrx:
    case kCfe:
    case kEvd:
    case kTrig: return hex_address(packet.payload);
    default: return "";
  }
}

}  // namespace etwlens::ipt
