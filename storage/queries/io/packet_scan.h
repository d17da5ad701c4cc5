#pragma once

#include "decoder/io/packet.h"
#include "storage/queries/io/owner.h"
#include "storage/queries/io/readers_by_type.h"
#include "storage/queries/unknown_layouts.h"

namespace etwlens::storage {

// Every part that is set must hold.
struct PacketFilter {
  EventFilter events;  // the range and the process
  std::optional<io::Protocol> protocol;
  std::optional<std::string> address;  // of either end, with or without its port
  std::optional<uint16_t> port;
};

struct StoredPacket : io::Packet {
  Nanos ts = 0;
  EventId event = 0;
  IoOwner owner;
};

bool is_packet_record(const TypeInfo& type);

// A trace's TCP and UDP events, in order.
class PacketScan {
 public:
  PacketScan(TraceReader& reader, PacketFilter filter, UnknownLayouts& unknown_layouts);

  TimeRange range() const { return filter_.events.range; }
  // Null at the end. The packet lasts until the next call.
  const StoredPacket* next();

 private:
  bool is_wanted(const io::Packet& packet) const;
  bool has_address(const io::Endpoint& end) const;

  const TraceIndex& index_;
  PacketFilter filter_;
  UnknownLayouts& unknown_layouts_;
  ReadersByType<io::PacketReader> readers_;
  EventScan events_;
  StoredPacket current_;
};

}  // namespace etwlens::storage
