#include "storage/queries/io/flows.h"

#include "storage/queries/io/bucket_series.h"

namespace etwlens::storage {
namespace {

using io::Transport;

constexpr auto kTrafficSeries =
    std::to_array<std::string_view>({"sent_bytes", "received_bytes", "retransmits", "connects", "accepts", "failures"});

FlowKey flow_key(const StoredPacket& packet, FlowGrouping grouping) {
  if (grouping == FlowGrouping::kProcess) return {.owner = packet.owner};
  if (grouping == FlowGrouping::kRemote) return {.remote = {packet.remote.address, packet.remote.address_size}};
  return {packet.owner, packet.protocol, packet.local, packet.remote};
}

uint64_t flow_weight(const FlowTotal& total, FlowSort sort) {
  switch (sort) {
    case FlowSort::kSent: return total.sent_bytes;
    case FlowSort::kReceived: return total.received_bytes;
    case FlowSort::kRetransmits: return total.count(Transport::kRetransmit);
    case FlowSort::kConnects: return total.count(Transport::kConnect) + total.count(Transport::kAccept);
    case FlowSort::kFailures: return total.count(Transport::kFailure) + total.count(Transport::kReconnect);
    default: return total.bytes();
  }
}

}  // namespace

size_t FlowKey::hash() const {
  uint64_t hash = fingerprint(owner.hash(), uint64_t{local.port} << 16 | remote.port);
  for (const uint8_t* const half : {&local.address[0], &local.address[8], &remote.address[0], &remote.address[8]}) {
    hash = fingerprint(hash, load<uint64_t>(half));
  }
  return hash;
}

void FlowTotal::add(const StoredPacket& packet) {
  ++counts[static_cast<size_t>(packet.transport)];
  first_ts = std::min(first_ts, packet.ts);
  last_ts = packet.ts;
  if (packet.transport == Transport::kSend) sent_bytes += packet.bytes;
  if (packet.transport == Transport::kReceive) received_bytes += packet.bytes;
  if (packet.transport != Transport::kRetransmit) return;
  if (latest_burst.count == 0 || packet.ts - latest_burst.span.to > RetransmitBurst::kLongestPause)
    latest_burst = {0, {packet.ts, packet.ts}};
  ++latest_burst.count;
  latest_burst.span.to = packet.ts + 1;
  if (latest_burst.count > largest_burst.count) largest_burst = latest_burst;
}

FlowTotals total_flows(PacketScan& scan, FlowGrouping grouping, FlowSort sort) {
  RankedGroups<FlowKey, FlowTotal> flows(
      [sort](const FlowTotal& total) { return std::pair(flow_weight(total, sort), total.bytes()); });
  while (const StoredPacket* const packet = scan.next()) flows.add(flow_key(*packet, grouping), *packet);
  return flows.finish();
}

std::vector<NamedSeries> traffic_over_time(PacketScan& scan, const Buckets& buckets) {
  return series_of_totals<FlowTotal>(scan, buckets, kTrafficSeries, [](const FlowTotal& total) {
    return std::array{total.sent_bytes,
                      total.received_bytes,
                      total.count(Transport::kRetransmit),
                      total.count(Transport::kConnect),
                      total.count(Transport::kAccept),
                      total.count(Transport::kFailure)};
  });
}

}  // namespace etwlens::storage
