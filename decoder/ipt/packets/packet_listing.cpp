#include "decoder/ipt/packets/packet_listing.h"

#include "decoder/ipt/packets/packet_reader.h"

namespace etwlens::ipt {

PacketCounts count_packets(Bytes trace, const Progress& progress) {
  PacketCounts counts{};
  PacketReader reader(trace, find_start(trace));
  for (Packet packet = reader.next(); packet.type != PacketType::kEnd; packet = reader.next()) {
    ++counts[static_cast<size_t>(packet.type)];
    if (packet.type == PacketType::kPsb) progress.check();
  }
  return counts;
}

void list_packets(Bytes trace, Window window, const Progress& progress,
                  const std::function<void(const ListedPacket&)>& visit) {
  PacketReader reader(trace, find_start(trace));
  for (uint64_t index = 0; window.count > 0; ++index) {
    const size_t offset = reader.offset();
    const Packet packet = reader.next();
    if (packet.type == PacketType::kEnd) break;
    if (packet.type == PacketType::kPsb) progress.check();
    if (index < window.first) continue;
    visit({offset, reader.offset() - offset, packet});
    --window.count;
  }
}

}  // namespace etwlens::ipt
