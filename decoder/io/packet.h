#pragma once

#include <array>
#include <compare>

#include "decoder/io/payload_layout.h"

namespace etwlens::io {

enum class Protocol : uint8_t { kTcp, kUdp };
constexpr auto kProtocolNames = std::to_array<std::string_view>({"tcp", "udp"});

constexpr std::string_view protocol_name(Protocol protocol) {
  return kProtocolNames[static_cast<size_t>(protocol)];
}

// In the order of their opcodes.
enum class Transport : uint8_t { kSend, kReceive, kConnect, kDisconnect, kRetransmit, kAccept, kReconnect, kFailure };
constexpr auto kTransportNames = std::to_array<std::string_view>(
    {"send", "receive", "connect", "disconnect", "retransmit", "accept", "reconnect", "failure"});

struct Endpoint {
  std::array<uint8_t, 16> address{};
  uint8_t address_size = 0;  // 4, 16, or 0 without an endpoint
  uint16_t port = 0;

  // "192.0.2.1" or "2001:db8::1"
  std::string address_text() const;
  // "192.0.2.1:80" or "[2001:db8::1]:80". Both are empty without an endpoint.
  std::string text() const;

  friend auto operator<=>(const Endpoint&, const Endpoint&) = default;
};

struct PacketKind {
  Protocol protocol = Protocol::kTcp;
  Transport transport = Transport::kSend;
};

// Nothing for other events, among them the copy records, whose bytes a receive has counted.
std::optional<PacketKind> packet_kind(const EventType& type);

// One event of TCP or UDP.
struct Packet : PacketKind {
  Endpoint local;
  Endpoint remote;
  uint32_t bytes = 0;
  std::optional<uint16_t> failure_code;
};

// Reads the events of one type that has a packet_kind().
class PacketReader {
 public:
  explicit PacketReader(const EventType& type);

  // Nothing if it is cut short or of an unknown version.
  std::optional<Packet> read(Bytes payload) const;

 private:
  PacketKind kind_;
  PayloadLayout layout_;
  FieldPlace size_ = layout_.place("size");
  FieldPlace source_address_ = layout_.place("saddr");
  FieldPlace source_port_ = layout_.place("sport");
  FieldPlace destination_address_ = layout_.place("daddr");
  FieldPlace destination_port_ = layout_.place("dport");
  FieldPlace failure_code_ = layout_.place("FailureCode");
};

}  // namespace etwlens::io
