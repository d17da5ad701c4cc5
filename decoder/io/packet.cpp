#include "decoder/io/packet.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "decoder/events/payload/value_text.h"
#include "decoder/events/providers.h"

namespace etwlens::io {
namespace {

constexpr unsigned kFirstPacketOpcode = 10;
constexpr unsigned kIpv6Step = 16;
// The provider numbers its UDP events after the TCP ones.
constexpr unsigned kUdpStep = 32;
constexpr uint8_t kIpv4Size = 4;

Endpoint read_endpoint(Bytes address, Bytes port) {
  Endpoint endpoint;
  if (address.size() > endpoint.address.size() || port.size() != sizeof(uint16_t)) return endpoint;
  std::ranges::copy(address, endpoint.address.begin());
  endpoint.address_size = static_cast<uint8_t>(address.size());
  endpoint.port = static_cast<uint16_t>(port[0] << 8 | port[1]);
  return endpoint;
}

}  // namespace

std::string Endpoint::address_text() const {
  return address_size == 0 ? std::string() : events::ip_address_text({address.data(), address_size});
}

std::string Endpoint::text() const {
  if (address_size == 0) return {};
  return address_size == kIpv4Size ? fmt::format("{}:{}", address_text(), port)
                                   : fmt::format("[{}]:{}", address_text(), port);
}

std::optional<PacketKind> packet_kind(const EventType& type) {
  bool is_udp = type.provider == providers::kUdpIp;
  unsigned number = type.opcode;
  if (type.provider == providers::kKernelNetwork) {
    is_udp = type.id >= kFirstPacketOpcode + kUdpStep;
    number = type.id - (is_udp ? kUdpStep : 0);
  } else if (!is_udp && type.provider != providers::kTcpIp) {
    return std::nullopt;
  }
  if (number >= kFirstPacketOpcode + kIpv6Step) number -= kIpv6Step;
  if (number < kFirstPacketOpcode || number >= kFirstPacketOpcode + kTransportNames.size()) return std::nullopt;
  return PacketKind{is_udp ? Protocol::kUdp : Protocol::kTcp, static_cast<Transport>(number - kFirstPacketOpcode)};
}

PacketReader::PacketReader(const EventType& type) : kind_(packet_kind(type).value()), layout_(type) {}

std::optional<Packet> PacketReader::read(Bytes payload) const {
  if (!layout_.fits(payload)) return std::nullopt;
  Packet packet{kind_, read_endpoint(source_address_.bytes(payload), source_port_.bytes(payload)),
                read_endpoint(destination_address_.bytes(payload), destination_port_.bytes(payload)),
                static_cast<uint32_t>(size_.number(payload).value_or(0))};
  // TCP calls the local end the source in both directions, while UDP follows the packet.
  if (kind_.protocol == Protocol::kUdp && kind_.transport == Transport::kReceive)
    std::swap(packet.local, packet.remote);
  if (const auto code = failure_code_.number(payload)) packet.failure_code = static_cast<uint16_t>(*code);
  return packet;
}

}  // namespace etwlens::io
