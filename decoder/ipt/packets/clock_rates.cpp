#include "decoder/ipt/packets/clock_rates.h"

#include <algorithm>
#include <array>
#include <vector>

#include "decoder/ipt/packets/packet_reader.h"
#include "decoder/ipt/packets/trace_clock.h"

namespace etwlens::ipt {
namespace {

constexpr size_t kMeasuredBytes = size_t{256} << 10;
constexpr double kCommonCrystalHz = 24e6;
constexpr double kCommonTscHz = 3e9;
// No processor's TSC runs slower or faster than this, against its crystal.
constexpr double kLeastTscPerCrystal = 8;
constexpr double kMostTscPerCrystal = 512;
// Those that processors offer come first.
constexpr std::array<uint8_t, 16> kMtcExponents = {3, 0, 6, 9, 1, 2, 4, 5, 7, 8, 10, 11, 12, 13, 14, 15};

template <typename Visit>
void visit_packets(Bytes trace, size_t start, Visit visit) {
  PacketReader reader(trace, start);
  for (Packet packet = reader.next(); packet.type != PacketType::kEnd; packet = reader.next()) visit(packet);
}

// The first MTC after a TMA repeats some bits of the TMA's count, plus one. Which bits tells the exponent.
uint8_t infer_mtc_exponent(Bytes trace, size_t start) {
  std::array<int, kMtcExponents.size()> votes{};
  std::optional<uint64_t> tma;
  visit_packets(trace, start, [&](const Packet& packet) {
    if (packet.type == PacketType::kTma) tma = packet.payload;
    if (packet.type != PacketType::kMtc || !tma) return;
    for (size_t index = 0; index < votes.size(); ++index) {
      CrystalCounter counter(kMtcExponents[index]);
      counter.align(*tma);
      const uint64_t ticks = counter.advance(packet.payload);
      if (ticks > 0 && ticks <= counter.period()) ++votes[index];
    }
    tma.reset();
  });
  return kMtcExponents[static_cast<size_t>(std::ranges::max_element(votes) - votes.begin())];
}

class ClockSurvey {
 public:
  explicit ClockSurvey(uint8_t mtc_exponent) : counter_(mtc_exponent) {}

  void take(const Packet& packet) {
    switch (packet.type) {
      case PacketType::kTsc: tsc_ = packet.payload; break;
      case PacketType::kTma: take_tma(packet.payload); break;
      case PacketType::kMtc: take_mtc(packet.payload); break;
      case PacketType::kCyc: cycles_ += static_cast<double>(packet.payload); break;
      case PacketType::kCbr: core_hz_ = core_hz(packet.payload); return;
      default: return;
    }
    has_timing_ = true;
  }

  bool has_timing() const { return has_timing_; }
  double last_core_hz() const { return core_hz_; }
  // These are 0 if the trace does not show them.
  double tsc_per_crystal() const { return tsc_per_crystal_; }
  double crystal_hz() {
    if (crystal_rates_.empty()) return 0;
    const auto middle = crystal_rates_.begin() + std::ssize(crystal_rates_) / 2;
    std::ranges::nth_element(crystal_rates_, middle);
    return *middle;
  }

 private:
  // Time in which the trace was paused can only raise the ratio, so the least is the true one.
  void take_tma(uint64_t payload) {
    const double aligned_tsc = static_cast<double>(tsc_) - static_cast<double>(fast_counter(payload));
    ticks_ += counter_.align(payload);
    if (aligned_tsc_ && ticks_ > 0) {
      const double ratio = (aligned_tsc - *aligned_tsc_) / static_cast<double>(ticks_);
      const bool is_possible = ratio >= kLeastTscPerCrystal && ratio <= kMostTscPerCrystal;
      if (is_possible && (tsc_per_crystal_ == 0 || ratio < tsc_per_crystal_)) tsc_per_crystal_ = ratio;
    }
    aligned_tsc_ = aligned_tsc;
    ticks_ = 0;
    follows_mtc_ = false;
  }

  void take_mtc(uint64_t payload) {
    const uint64_t ticks = counter_.advance(payload);
    if (follows_mtc_ && ticks == counter_.period() && cycles_ > 0 && core_hz_ > 0) {
      crystal_rates_.push_back(static_cast<double>(ticks) * core_hz_ / cycles_);
    }
    ticks_ += ticks;
    cycles_ = 0;
    follows_mtc_ = true;
  }

  CrystalCounter counter_;
  bool has_timing_ = false;
  bool follows_mtc_ = false;
  uint64_t tsc_ = 0;
  std::optional<double> aligned_tsc_;  // at the crystal's tick before the last TMA
  uint64_t ticks_ = 0;                 // since the last TMA
  double cycles_ = 0;                  // since the last MTC
  double core_hz_ = 0;
  double tsc_per_crystal_ = 0;
  std::vector<double> crystal_rates_;
};

}  // namespace

TickLengths measure_ticks(Bytes trace, size_t start, const ClockRates& known) {
  trace = trace.first(std::min(trace.size(), start + kMeasuredBytes));
  const bool is_given = known.mtc_exponent && *known.mtc_exponent < kMtcExponents.size();
  const uint8_t exponent = is_given ? *known.mtc_exponent : infer_mtc_exponent(trace, start);
  ClockSurvey survey(exponent);
  visit_packets(trace, start, [&](const Packet& packet) { survey.take(packet); });

  const double ratio = survey.tsc_per_crystal();
  auto tsc_hz = static_cast<double>(known.tsc_hz);
  double crystal_hz = tsc_hz > 0 && ratio > 0 ? tsc_hz / ratio : survey.crystal_hz();
  const bool is_estimated = crystal_hz == 0;
  if (is_estimated) crystal_hz = kCommonCrystalHz;
  if (tsc_hz == 0) tsc_hz = ratio > 0 ? crystal_hz * ratio : survey.last_core_hz();
  if (tsc_hz == 0) tsc_hz = kCommonTscHz;
  return {1e9 / tsc_hz, 1e9 / crystal_hz, exponent, is_estimated, survey.has_timing()};
}

}  // namespace etwlens::ipt
