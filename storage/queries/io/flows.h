#pragma once

#include <array>

#include "storage/queries/io/packet_scan.h"
#include "storage/queries/io/ranked_groups.h"
#include "storage/queries/named_series.h"

// Who talked to whom.
namespace etwlens::storage {

enum class FlowGrouping : uint8_t { kFlow, kProcess, kRemote };
constexpr auto kFlowGroupingNames = std::to_array<std::string_view>({"flow", "process", "remote"});

enum class FlowSort : uint8_t { kBytes, kSent, kReceived, kRetransmits, kConnects, kFailures };
constexpr auto kFlowSortNames =
    std::to_array<std::string_view>({"bytes", "sent", "received", "retransmits", "connects", "failures"});

// What the grouping leaves out is empty.
struct FlowKey {
  IoOwner owner;
  std::optional<io::Protocol> protocol;
  io::Endpoint local;
  io::Endpoint remote;

  size_t hash() const;
  friend auto operator<=>(const FlowKey&, const FlowKey&) = default;
};

// Retransmits that follow each other closely.
struct RetransmitBurst {
  static constexpr Nanos kLongestPause = 2 * kNanosPerSecond;

  uint64_t count = 0;
  TimeRange span;
};

struct FlowTotal {
  std::array<uint64_t, io::kTransportNames.size()> counts{};
  uint64_t sent_bytes = 0;
  uint64_t received_bytes = 0;
  Nanos first_ts = kMaxNanos;
  Nanos last_ts = 0;
  RetransmitBurst latest_burst;
  RetransmitBurst largest_burst;

  // In the order of time.
  void add(const StoredPacket& packet);
  uint64_t count(io::Transport transport) const { return counts[static_cast<size_t>(transport)]; }
  uint64_t bytes() const { return sent_bytes + received_bytes; }
};

using Flow = KeyedTotal<FlowKey, FlowTotal>;
using FlowTotals = Ranking<FlowKey, FlowTotal>;

FlowTotals total_flows(PacketScan& scan, FlowGrouping grouping, FlowSort sort);

std::vector<NamedSeries> traffic_over_time(PacketScan& scan, const Buckets& buckets);

}  // namespace etwlens::storage
