#pragma once

#include <optional>
#include <string_view>

#include "decoder/base/byte_writer.h"
#include "decoder/ipt/packets/last_ip.h"
#include "decoder/ipt/packets/packet.h"

namespace etwlens::writers {

// Writes Intel PT packets, in any order. Addresses take their shortest form.
class PtWriter {
 public:
  size_t size() const { return out_.size(); }
  ByteBuffer take() { return out_.take(); }

  PtWriter& psb();
  PtWriter& psbend();
  // PSB to PSBEND. Without an address, tracing is off.
  PtWriter& sync(std::optional<uint64_t> address, ipt::Mode mode = ipt::Mode::k64Bit);

  // A T or an N for each branch, oldest first. More than 6, up to 47, make a long TNT.
  PtWriter& tnt(std::string_view bits);
  PtWriter& tip(std::optional<uint64_t> address);
  PtWriter& enable(uint64_t address);
  PtWriter& disable(std::optional<uint64_t> address = {});
  PtWriter& fup(uint64_t address);
  PtWriter& mode(ipt::Mode mode);
  PtWriter& overflow();
  PtWriter& transaction_begin();
  PtWriter& transaction_commit();
  PtWriter& transaction_abort();

  PtWriter& tsc(uint64_t ticks);
  PtWriter& tma(uint16_t crystal_ticks, uint16_t fast_counter);
  PtWriter& mtc(uint8_t count);
  PtWriter& cyc(uint64_t cycles);
  PtWriter& cbr(uint8_t ratio);
  // Packets of any other type.
  PtWriter& raw(const ByteBuffer& bytes);

 private:
  PtWriter& ip_packet(uint8_t opcode, std::optional<uint64_t> address);
  ipt::IpForm shortest_form(uint64_t address) const;

  ByteWriter out_;
  uint64_t last_ip_ = 0;
};

}  // namespace etwlens::writers
