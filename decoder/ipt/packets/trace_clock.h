#pragma once

#include <optional>

#include "decoder/base/time.h"
#include "decoder/ipt/packets/clock_rates.h"
#include "decoder/ipt/packets/packet_reader.h"

namespace etwlens::ipt {

// Of a TMA: the TSC's ticks since the crystal's last one.
constexpr uint64_t fast_counter(uint64_t payload) {
  return payload >> 24 & 0x1FF;
}

// Of a CBR.
constexpr double core_hz(uint64_t payload) {
  return static_cast<double>(payload & 0xFF) * kBusHz;
}

// Follows the crystal's count, of which a TMA gives the low 16 bits and an MTC 8 bits from the exponent up.
class CrystalCounter {
 public:
  explicit CrystalCounter(uint8_t mtc_exponent) : exponent_(mtc_exponent) {}

  uint64_t period() const { return uint64_t{1} << exponent_; }

  // These take a TMA's and an MTC's payload, and return the fewest ticks that can have passed since the last.
  uint64_t align(uint64_t tma) { return move_to(tma, 0xFFFF); }
  uint64_t advance(uint64_t mtc) { return move_to(mtc << exponent_, (period() << 8) - 1); }

 private:
  uint64_t move_to(uint64_t count, uint64_t known_bits) {
    const uint64_t ticks = (count - count_) & known_bits & known_bits_;
    count_ = count;
    known_bits_ = known_bits;
    return ticks;
  }

  uint8_t exponent_;
  uint64_t count_ = 0;
  uint64_t known_bits_ = 0;
};

// Tells the time at places in a trace, in nanoseconds since its first timing packet. A TSC sets the time, MTCs count
// on from there, and CYCs fill in between MTCs.
class TraceClock {
 public:
  TraceClock(Bytes trace, size_t start, const TickLengths& ticks)
      : packets_(trace, start), ticks_(ticks), counter_(ticks.mtc_exponent), cycle_ns_(ticks.tsc_ns) {}

  // By the packets that start before `offset`, which must not fall from call to call. Nothing before the first
  // timing packet. The time never falls.
  std::optional<Nanos> time_at(size_t offset);

 private:
  void take(const Packet& packet);
  void take_tsc(uint64_t tsc);
  void take_mtc(uint64_t payload);

  PacketReader packets_;
  TickLengths ticks_;
  CrystalCounter counter_;
  double cycle_ns_;
  std::optional<uint64_t> tsc_;
  double tsc_time_ = 0;
  std::optional<double> crystal_time_;  // of the counter's last value
  double now_ = 0;
  std::optional<Nanos> latest_;
};

}  // namespace etwlens::ipt
