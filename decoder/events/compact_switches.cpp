#include "decoder/events/compact_switches.h"

#include <array>

namespace etwlens::events {
namespace {

struct BatchHead {
  int64_t first_time;
  std::array<uint32_t, 16> tids;
  std::array<int8_t, 16> base_priorities;
};

// The low two bits of a packet.
enum class PacketKind : uint8_t { kIdleShort, kIdle, kLite, kFull };
constexpr std::array<size_t, 4> kPacketSizes = {2, 4, 4, 8};

// Hands out the fields of a packet from the lowest bit upward.
class PacketBits {
 public:
  explicit PacketBits(Bytes packet) { std::memcpy(&bits_, packet.data(), packet.size()); }

  uint32_t take(unsigned width) {
    const auto value = static_cast<uint32_t>(bits_ & ((uint64_t{1} << width) - 1));
    bits_ >>= width;
    return value;
  }

 private:
  uint64_t bits_ = 0;
};

CompactSwitch read_packet(Bytes packet, const BatchHead& head, int64_t previous_time) {
  PacketBits bits(packet);
  CompactSwitch change;
  uint64_t delta = 0;
  switch (static_cast<PacketKind>(bits.take(2))) {
    case PacketKind::kIdleShort:
    case PacketKind::kIdle: delta = bits.take(30); break;
    case PacketKind::kLite: {
      const uint32_t thread = bits.take(4);
      change.old_tid = head.tids[thread];
      change.old_priority = head.base_priorities[thread] + static_cast<int>(bits.take(3));
      change.old_state_or_wait_reason = static_cast<uint8_t>(bits.take(6));
      delta = bits.take(17);
      break;
    }
    case PacketKind::kFull:
      delta = bits.take(30);
      change.old_tid = head.tids[bits.take(4)];
      change.old_state_or_wait_reason = static_cast<uint8_t>(bits.take(6));
      change.old_priority = static_cast<int>(bits.take(5));
      change.new_wait_ticks = bits.take(17);
      break;
  }
  change.raw_time = static_cast<int64_t>(static_cast<uint64_t>(previous_time) + delta);
  return change;
}

}  // namespace

std::optional<CompactSwitchBatch> read_compact_switches(Bytes payload) {
  if (payload.size() < sizeof(BatchHead)) return {};
  const auto head = load<BatchHead>(payload.data());
  CompactSwitchBatch batch{{}, sizeof(BatchHead)};
  int64_t time = head.first_time;
  while (batch.size < payload.size()) {
    const size_t size = kPacketSizes[payload[batch.size] % kPacketSizes.size()];
    if (size > payload.size() - batch.size) break;
    batch.switches.push_back(read_packet(payload.subspan(batch.size, size), head, time));
    time = batch.switches.back().raw_time;
    batch.size += size;
  }
  return batch;
}

}  // namespace etwlens::events
