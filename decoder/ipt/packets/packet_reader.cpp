#include "decoder/ipt/packets/packet_reader.h"

#include <algorithm>
#include <array>

namespace etwlens::ipt {
namespace {

using enum PacketType;

constexpr size_t kLongestPacket = opcodes::kPsb.size();
constexpr std::string_view kPsbPair = opcodes::kPsb.substr(0, 2);
constexpr uint8_t kMntOpcode = 0x88;
constexpr uint8_t kIpBit = 0x80;
constexpr uint8_t kTrigHasCount = 0x40;

struct ExtendedLayout {
  uint8_t opcode;
  PacketType type;
  uint8_t opcode_size;
  uint8_t payload_size;
};

// EVD's third byte, its type, is counted as opcode so that the payload fits a number.
constexpr std::array<ExtendedLayout, 20> kExtendedLayouts = {{
    {opcodes::kLongTnt, kLongTnt, 2, 6},
    {opcodes::kPsbEnd, kPsbEnd, 2, 0},
    {opcodes::kOverflow, kOverflow, 2, 0},
    {0x43, kPip, 2, 6},
    {opcodes::kCbr, kCbr, 2, 2},
    {opcodes::kTma, kTma, 2, 5},
    {0xC8, kVmcs, 2, 5},
    {0x83, kStop, 2, 0},
    {0xC3, kMnt, 3, 8},
    {0x12, kPtw, 2, 4},
    {0x92, kPtw, 2, 4},
    {0x32, kPtw, 2, 8},
    {0xB2, kPtw, 2, 8},
    {0x62, kExstop, 2, 0},
    {0xE2, kExstop, 2, 0},
    {0xC2, kMwait, 2, 8},
    {0x22, kPwre, 2, 2},
    {0xA2, kPwrx, 2, 5},
    {0x13, kCfe, 2, 2},
    {0x53, kEvd, 3, 8},
}};

bool is_all_packets(Bytes trace, size_t start) {
  PacketReader reader(trace, start);
  PacketType type = kPad;
  while (type != kEnd && type != kBad) type = reader.next().type;
  return type == kEnd;
}

}  // namespace

size_t find_psb(Bytes trace, size_t from) {
  const std::string_view text = as_text(trace);
  size_t found = text.find(opcodes::kPsb, from);
  if (found == std::string_view::npos) return trace.size();
  // The packet before may end in the same pattern, but the one after cannot start with it.
  while (text.substr(found + opcodes::kPsb.size()).starts_with(kPsbPair)) found += kPsbPair.size();
  return found;
}

size_t find_start(Bytes trace) {
  if (const size_t psb = find_psb(trace, 0); psb < trace.size()) return psb;
  for (size_t start = 0; start < std::min(trace.size(), kLongestPacket); ++start) {
    if (is_all_packets(trace, start)) return start;
  }
  return trace.size();
}

Packet PacketReader::read_cyc() {
  constexpr unsigned kBitsInHeader = 5;
  constexpr unsigned kBitsPerByte = 7;
  size_t end = offset_ + 1;
  uint64_t count = trace_[offset_] >> 3;
  bool continues = (trace_[offset_] & 4) != 0;
  // Erratum SKD007: an OVF may take the place of a CYC's later bytes. It would read as two short CYCs in a row.
  if (continues && remaining() > 2 && load<uint16_t>(&trace_[end]) == opcodes::kOverflowPacket) continues = false;
  for (unsigned shift = kBitsInHeader; continues; shift += kBitsPerByte, ++end) {
    if (shift >= 64) return skip_bad();
    if (end == trace_.size()) return skip_cut();
    count |= uint64_t{trace_[end]} >> 1 << shift;
    continues = (trace_[end] & 1) != 0;
  }
  offset_ = end;
  return {kCyc, false, count};
}

Packet PacketReader::read_rare(uint8_t header) {
  switch (header) {
    case opcodes::kMtc: return read_fixed(kMtc, 1, 1);
    case opcodes::kTsc: return read_fixed(kTsc, 1, 7);
    case opcodes::kMode: return read_mode();
    case opcodes::kTrig: return read_trig();
    case opcodes::kExtended: return read_extended();
    default: break;
  }
  switch (header & opcodes::kIpMask) {
    case opcodes::kFup: return read_ip(kFup);
    case opcodes::kTipEnable: return read_enable();
    case opcodes::kTipDisable: return read_ip(kTipDisable);
    default: return skip_bad();
  }
}

Packet PacketReader::read_enable() {
  // Without a PSB, the likeliest reason for half an address here is that the other half is still zero.
  const auto form = static_cast<IpForm>(trace_[offset_] >> kIpFormShift);
  if (!last_ip_.known() && form >= IpForm::kLow32) last_ip_.reset();
  return read_ip(kTipEnable);
}

Packet PacketReader::read_mode() {
  if (remaining() < 2) return skip_cut();
  const uint8_t payload = trace_[offset_ + 1];
  const int leaf = payload & opcodes::kModeLeafMask;
  if (leaf != opcodes::kModeExecLeaf && leaf != opcodes::kModeTsxLeaf) return skip_bad();
  offset_ += 2;
  if (leaf == opcodes::kModeExecLeaf) return {kModeExec, false, payload};
  // The FUP of an abort is where an asynchronous transfer starts.
  return {kModeTsx, (payload & kModeTsxAborted) == 0, payload};
}

Packet PacketReader::read_trig() {
  if (remaining() < 2) return skip_cut();
  Packet packet = read_fixed(kTrig, 1, (trace_[offset_ + 1] & kTrigHasCount) != 0 ? 4 : 2);
  packet.has_ip = (packet.payload & kIpBit) != 0;
  return packet;
}

Packet PacketReader::read_extended() {
  if (remaining() < 2) return skip_cut();
  const uint8_t opcode = trace_[offset_ + 1];
  if (opcode == static_cast<uint8_t>(kPsbPair[1])) return read_psb();
  const auto layout = std::ranges::find(kExtendedLayouts, opcode, &ExtendedLayout::opcode);
  if (layout == kExtendedLayouts.end()) return skip_bad();
  if (remaining() < size_t{layout->opcode_size} + layout->payload_size) return skip_cut();
  if (layout->type == kMnt && trace_[offset_ + 2] != kMntOpcode) return skip_bad();
  if (layout->type == kLongTnt && number_at(offset_ + 2, layout->payload_size) == 0) return skip_bad();

  Packet packet = read_fixed(layout->type, layout->opcode_size, layout->payload_size);
  if (packet.type == kPtw || packet.type == kExstop) packet.has_ip = (opcode & kIpBit) != 0;
  if (packet.type == kCfe) packet.has_ip = (packet.payload & kIpBit) != 0;
  return packet;
}

Packet PacketReader::read_psb() {
  const std::string_view found = as_text(trace_).substr(offset_, opcodes::kPsb.size());
  if (found != opcodes::kPsb) return opcodes::kPsb.starts_with(found) ? skip_cut() : skip_bad();
  offset_ += found.size();
  last_ip_.reset();
  return {kPsb};
}

Packet PacketReader::read_fixed(PacketType type, size_t opcode_size, size_t payload_size) {
  if (remaining() < opcode_size + payload_size) return skip_cut();
  const Packet packet{type, false, number_at(offset_ + opcode_size, payload_size)};
  offset_ += opcode_size + payload_size;
  return packet;
}

Packet PacketReader::skip_bad() {
  offset_ = find_psb(trace_, offset_ + 1);
  return {kBad};
}

Packet PacketReader::skip_cut() {
  offset_ = trace_.size();
  return {kCut};
}

}  // namespace etwlens::ipt
