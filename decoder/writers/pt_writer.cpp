#include "decoder/writers/pt_writer.h"

#include "decoder/ipt/packets/opcodes.h"

namespace etwlens::writers {
namespace {

namespace opcodes = ipt::opcodes;
using ipt::IpForm;

constexpr size_t kShortTntBits = 6;
constexpr size_t kLongTntBytes = 6;
constexpr size_t kTscBytes = 7;

void write_low_bytes(ByteWriter& out, uint64_t value, size_t count) {
  for (size_t index = 0; index < count; ++index) out.u8(static_cast<uint8_t>(value >> 8 * index));
}

}  // namespace

PtWriter& PtWriter::psb() {
  out_.bytes(as_bytes(opcodes::kPsb));
  last_ip_ = 0;
  return *this;
}

PtWriter& PtWriter::psbend() {
  return raw({opcodes::kExtended, opcodes::kPsbEnd});
}

PtWriter& PtWriter::sync(std::optional<uint64_t> address, ipt::Mode mode) {
  psb().mode(mode);
  if (address) fup(*address);
  return psbend();
}

PtWriter& PtWriter::tnt(std::string_view bits) {
  uint64_t payload = 1;
  for (const char bit : bits) payload = payload << 1 | (bit == 'T' ? 1 : 0);
  if (bits.size() <= kShortTntBits) return raw({static_cast<uint8_t>(payload << 1)});
  write_low_bytes(out_.u8(opcodes::kExtended).u8(opcodes::kLongTnt), payload, kLongTntBytes);
  return *this;
}

PtWriter& PtWriter::tip(std::optional<uint64_t> address) {
  return ip_packet(opcodes::kTip, address);
}

PtWriter& PtWriter::enable(uint64_t address) {
  return ip_packet(opcodes::kTipEnable, address);
}

PtWriter& PtWriter::disable(std::optional<uint64_t> address) {
  return ip_packet(opcodes::kTipDisable, address);
}

PtWriter& PtWriter::fup(uint64_t address) {
  return ip_packet(opcodes::kFup, address);
}

PtWriter& PtWriter::mode(ipt::Mode mode) {
  uint64_t payload = 0;
  if (mode == ipt::Mode::k64Bit) payload = ipt::kModeExec64;
  if (mode == ipt::Mode::k32Bit) payload = ipt::kModeExec32;
  return raw({opcodes::kMode, static_cast<uint8_t>(payload)});
}

PtWriter& PtWriter::overflow() {
  return raw({opcodes::kExtended, opcodes::kOverflow});
}

PtWriter& PtWriter::transaction_begin() {
  return raw({opcodes::kMode, opcodes::kModeTsxLeaf | ipt::kModeTsxBegun});
}

PtWriter& PtWriter::transaction_commit() {
  return raw({opcodes::kMode, opcodes::kModeTsxLeaf});
}

PtWriter& PtWriter::transaction_abort() {
  return raw({opcodes::kMode, opcodes::kModeTsxLeaf | ipt::kModeTsxAborted});
}

PtWriter& PtWriter::tsc(uint64_t ticks) {
  write_low_bytes(out_.u8(opcodes::kTsc), ticks, kTscBytes);
  return *this;
}

PtWriter& PtWriter::tma(uint16_t crystal_ticks, uint16_t fast_counter) {
  out_.u8(opcodes::kExtended).u8(opcodes::kTma).u16(crystal_ticks).u8(0).u16(fast_counter);
  return *this;
}

PtWriter& PtWriter::mtc(uint8_t count) {
  return raw({opcodes::kMtc, count});
}

// Five bits in the first byte and seven in each other, with a bit that says whether more follow.
PtWriter& PtWriter::cyc(uint64_t cycles) {
  uint64_t rest = cycles >> 5;
  out_.u8(static_cast<uint8_t>(cycles << 3 | (rest != 0 ? 4 : 0) | opcodes::kCycMask));
  for (; rest != 0; rest >>= 7) out_.u8(static_cast<uint8_t>(rest << 1 | (rest >> 7 != 0 ? 1 : 0)));
  return *this;
}

PtWriter& PtWriter::cbr(uint8_t ratio) {
  return raw({opcodes::kExtended, opcodes::kCbr, ratio, 0});
}

PtWriter& PtWriter::raw(const ByteBuffer& bytes) {
  out_.bytes(bytes);
  return *this;
}

PtWriter& PtWriter::ip_packet(uint8_t opcode, std::optional<uint64_t> address) {
  if (!address) return raw({opcode});
  const IpForm form = shortest_form(*address);
  out_.u8(static_cast<uint8_t>(opcode | static_cast<uint8_t>(form) << ipt::kIpFormShift));
  write_low_bytes(out_, *address, ipt::ip_bytes(form));
  last_ip_ = *address;
  return *this;
}

IpForm PtWriter::shortest_form(uint64_t address) const {
  const uint64_t changed = address ^ last_ip_;
  if (changed >> 16 == 0) return IpForm::kLow16;
  if (changed >> 32 == 0) return IpForm::kLow32;
  const int64_t above_bit_46 = static_cast<int64_t>(address) >> 47;
  if (above_bit_46 == 0 || above_bit_46 == -1) return IpForm::kSigned48;
  return changed >> 48 == 0 ? IpForm::kLow48 : IpForm::kFull;
}

}  // namespace etwlens::writers
