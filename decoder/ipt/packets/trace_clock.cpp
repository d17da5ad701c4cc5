#include "decoder/ipt/packets/trace_clock.h"

#include <algorithm>
#include <cmath>

namespace etwlens::ipt {

std::optional<Nanos> TraceClock::time_at(size_t offset) {
  while (packets_.offset() < offset) {
    const Packet packet = packets_.next();
    if (packet.type == PacketType::kEnd) break;
    take(packet);
  }
  if (latest_) latest_ = std::max<Nanos>(*latest_, std::llround(std::clamp(now_, 0.0, static_cast<double>(kMaxNanos))));
  return latest_;
}

void TraceClock::take(const Packet& packet) {
  switch (packet.type) {
    case PacketType::kTsc: take_tsc(packet.payload); break;
    case PacketType::kMtc: take_mtc(packet.payload); break;
    case PacketType::kCyc:
      if (latest_) now_ += static_cast<double>(packet.payload) * cycle_ns_;
      break;
    case PacketType::kTma:
      counter_.align(packet.payload);
      if (tsc_) crystal_time_ = tsc_time_ - static_cast<double>(fast_counter(packet.payload)) * ticks_.tsc_ns;
      return;
    case PacketType::kCbr:
      if (core_hz(packet.payload) > 0) cycle_ns_ = 1e9 / core_hz(packet.payload);
      return;
    default: return;
  }
  if (!latest_) latest_ = 0;
}

// A TSC that goes back, as on another machine or in a damaged trace, only starts a new count.
void TraceClock::take_tsc(uint64_t tsc) {
  if (tsc_ && tsc >= *tsc_) now_ = tsc_time_ + static_cast<double>(tsc - *tsc_) * ticks_.tsc_ns;
  tsc_ = tsc;
  tsc_time_ = now_;
  crystal_time_.reset();
}

void TraceClock::take_mtc(uint64_t payload) {
  const uint64_t ticks = counter_.advance(payload);
  if (crystal_time_) now_ = *crystal_time_ + static_cast<double>(ticks) * ticks_.crystal_ns;
  crystal_time_ = now_;
}

}  // namespace etwlens::ipt
