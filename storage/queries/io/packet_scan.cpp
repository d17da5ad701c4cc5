#include "storage/queries/io/packet_scan.h"

#include "decoder/base/text.h"
#include "decoder/events/providers.h"
#include "storage/queries/evidence.h"

namespace etwlens::storage {
namespace {

bool is_kernel_logger_packet(const TypeInfo& type) {
  return is_packet_record(type) && type.type.provider != providers::kKernelNetwork;
}

// A trace with both the kernel logger's events and the provider's has each packet twice.
EventFilter packet_records(const TraceIndex& index, EventFilter filter) {
  filter.type = holds_events(index, is_kernel_logger_packet) ? is_kernel_logger_packet : is_packet_record;
  return filter;
}

}  // namespace

bool is_packet_record(const TypeInfo& type) {
  return io::packet_kind(type.type).has_value();
}

PacketScan::PacketScan(TraceReader& reader, PacketFilter filter, UnknownLayouts& unknown_layouts)
    : index_(reader.index()),
      filter_(std::move(filter)),
      unknown_layouts_(unknown_layouts),
      readers_(index_),
      events_(reader, packet_records(index_, filter_.events)) {}

const StoredPacket* PacketScan::next() {
  while (const StoredEvent* const event = events_.next()) {
    const std::optional<io::Packet> packet = readers_.of(*event).read(event->record().payload);
    if (!packet) {
      unknown_layouts_.add(*event, kUnreadableIoRecord);
    } else if (is_wanted(*packet)) {
      current_ = {*packet, event->ts(), event->id(), IoOwner::of(*event, index_)};
      return &current_;
    }
  }
  return nullptr;
}

bool PacketScan::is_wanted(const io::Packet& packet) const {
  if (filter_.protocol && packet.protocol != *filter_.protocol) return false;
  if (filter_.port && packet.local.port != *filter_.port && packet.remote.port != *filter_.port) return false;
  return !filter_.address || has_address(packet.remote) || has_address(packet.local);
}

bool PacketScan::has_address(const io::Endpoint& end) const {
  const std::string_view wanted = trim(*filter_.address);
  return equals_ignoring_case(end.address_text(), wanted) || equals_ignoring_case(end.text(), wanted);
}

}  // namespace etwlens::storage
