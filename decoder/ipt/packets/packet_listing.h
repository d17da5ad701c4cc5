#pragma once

#include <array>
#include <functional>

#include "decoder/base/bytes.h"
#include "decoder/base/progress.h"
#include "decoder/ipt/packets/packet.h"
#include "decoder/ipt/window.h"

namespace etwlens::ipt {

// By PacketType.
using PacketCounts = std::array<uint64_t, kPacketTypeCount>;

PacketCounts count_packets(Bytes trace, const Progress& progress);

struct ListedPacket {
  size_t offset = 0;
  size_t size = 0;
  Packet packet;
};

// Packets are counted from where reading begins.
void list_packets(Bytes trace, Window window, const Progress& progress,
                  const std::function<void(const ListedPacket&)>& visit);

}  // namespace etwlens::ipt
