#pragma once

#include "decoder/base/bytes.h"
#include "decoder/ipt/packets/last_ip.h"
#include "decoder/ipt/packets/opcodes.h"
#include "decoder/ipt/packets/packet.h"

namespace etwlens::ipt {

// The offset of the first PSB at or after `from`, or the trace's size.
size_t find_psb(Bytes trace, size_t from);

// Where reading begins: at the first PSB. A trace without one is read from the first offset from which all of it
// is packets; if there is none, this is the trace's size.
size_t find_start(Bytes trace);

// Splits a trace into packets and expands their addresses. It borrows the trace, and is cheap to copy.
class PacketReader {
 public:
  PacketReader(Bytes trace, size_t start) : trace_(trace), offset_(start) {}

  // Of the next packet.
  size_t offset() const { return offset_; }
  void skip_to_psb() { offset_ = find_psb(trace_, offset_); }

  // For a caller that reads some packets itself.
  Bytes rest() const { return trace_.subspan(offset_); }
  uint64_t last_address() const { return last_ip_.value(); }
  void skip(size_t bytes, uint64_t last_address) {
    offset_ += bytes;
    last_ip_.apply(IpForm::kFull, last_address);
  }

  // The frequent packets are read inline.
  Packet next() {
    if (offset_ == trace_.size()) return {};
    const uint8_t header = trace_[offset_];
    if (header % 2 == 0 && header != opcodes::kExtended) {
      ++offset_;
      return {header == opcodes::kPad ? PacketType::kPad : PacketType::kShortTnt, false, uint64_t{header} >> 1};
    }
    if ((header & opcodes::kIpMask) == opcodes::kTip) return read_ip(PacketType::kTip);
    if ((header & opcodes::kCycMask) == opcodes::kCycMask) return read_cyc();
    return read_rare(header);
  }

 private:
  size_t remaining() const { return trace_.size() - offset_; }

  // Up to eight bytes, which lie within the trace.
  uint64_t number_at(size_t offset, size_t size) const {
    if (size > 0 && trace_.size() - offset >= sizeof(uint64_t)) {
      return load<uint64_t>(&trace_[offset]) & ~uint64_t{0} >> (64 - 8 * size);
    }
    uint64_t value = 0;
    for (size_t index = 0; index < size; ++index) value |= uint64_t{trace_[offset + index]} << 8 * index;
    return value;
  }

  Packet read_ip(PacketType type) {
    const auto form = static_cast<IpForm>(trace_[offset_] >> kIpFormShift);
    const size_t size = ip_bytes(form);
    if (is_reserved(form)) return skip_bad();
    if (size >= remaining()) return skip_cut();
    const std::optional<uint64_t> address = last_ip_.apply(form, number_at(offset_ + 1, size));
    offset_ += 1 + size;
    return {type, address.has_value(), address.value_or(0)};
  }

  Packet read_cyc();
  Packet read_rare(uint8_t header);
  Packet read_enable();
  Packet read_mode();
  Packet read_trig();
  Packet read_extended();
  Packet read_psb();
  Packet read_fixed(PacketType type, size_t opcode_size, size_t payload_size);
  Packet skip_bad();
  Packet skip_cut();

  Bytes trace_;
  size_t offset_;
  LastIp last_ip_;
};

}  // namespace etwlens::ipt
