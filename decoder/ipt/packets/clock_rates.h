#pragma once

#include <optional>

#include "decoder/base/bytes.h"

namespace etwlens::ipt {

// What is known of the traced machine's clocks. The rest is measured from the trace.
struct ClockRates {
  uint64_t tsc_hz = 0;                  // the processor's nominal speed, as an .etl file's header gives it
  std::optional<uint8_t> mtc_exponent;  // the option word's MTCFreq: an MTC comes every 2^n ticks of the crystal
};

// What the ticks of a trace's timing packets are worth.
struct TickLengths {
  double tsc_ns = 0;
  double crystal_ns = 0;
  uint8_t mtc_exponent = 0;
  bool is_estimated = false;
  bool has_timing = false;  // whether the trace starts with any timing packets
};

// A CBR packet gives the core's speed as a multiple of this.
constexpr double kBusHz = 100e6;

// Two rates give the third: TSC and TMA packets relate the TSC to the crystal, and CYC and CBR time the crystal.
TickLengths measure_ticks(Bytes trace, size_t start, const ClockRates& known);

}  // namespace etwlens::ipt
