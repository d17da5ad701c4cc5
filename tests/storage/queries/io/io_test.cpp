#include <algorithm>
#include <random>

#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include "decoder/events/providers.h"
#include "decoder/writers/io_events.h"
#include "decoder/writers/kernel_events.h"
#include "storage/queries/io/flows.h"
#include "storage/queries/io/operation_totals.h"
#include "storage/queries/io/questions.h"
#include "tests/support/shared_data.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::storage {
namespace {

using io::NameChange;
using io::Protocol;
using io::Source;
using io::Transport;
using writers::DiskOperation;
using writers::file_completion;
using writers::file_name;
using writers::FileOperation;
using writers::key_name;
using writers::KeyOperation;
using writers::OwnedEvent;

constexpr io::Endpoint kHere4 = {{192, 0, 2, 1}, 4, 5000};
constexpr io::Endpoint kThere4 = {{192, 0, 2, 2}, 4, 53};
constexpr io::Endpoint kHere6 = {{0x20, 1, 0xD, 0xB8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}, 16, 5001};
constexpr io::Endpoint kThere6 = {{0x20, 1, 0xD, 0xB8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2}, 16, 443};

OwnedEvent tcp6(int64_t time, Transport transport, uint32_t bytes = 0) {
  return writers::packet({time}, 8, {{Protocol::kTcp, transport}, kHere6, kThere6, bytes});
}

OwnedEvent udp4(int64_t time, Transport transport, uint32_t bytes) {
  return writers::packet({time}, 12, {{Protocol::kUdp, transport}, kHere4, kThere4, bytes});
}

OwnedEvent disk_read(int64_t time, uint64_t key, int64_t duration = 1) {
  return disk_request(DiskOperation::kRead, {time}, {.tid = 20, .object = key, .duration = duration, .bytes = 512});
}

struct LatestTrace {
  explicit LatestTrace(testing::TestStore& store) : reader(store.read()) {}
  TraceReader reader;
};

struct IoFixture {
  FlowTotals flows(const PacketFilter& filter = {}, FlowGrouping grouping = FlowGrouping::kFlow) {
    PacketScan scan(opened(), filter, unknown_layouts);
    return total_flows(scan, grouping, FlowSort::kBytes);
  }
  IoTotals totals(const IoFilter& filter, IoGrouping grouping = IoGrouping::kPath) {
    IoScan scan(opened(), filter, unknown_layouts);
    return total_io(scan, grouping, IoSort::kCount);
  }
  TraceReader& opened() {
    if (!latest) latest.emplace(store);
    return latest->reader;
  }

  testing::TestStore store;
  std::optional<LatestTrace> latest;
  UnknownLayouts unknown_layouts{{}};
};

TEST_CASE_FIXTURE(IoFixture, "io: both directions make one flow, over TCP and UDP, IPv4 and IPv6") {
  store.add({tcp6(1, Transport::kConnect), tcp6(2, Transport::kSend, 70'000), tcp6(3, Transport::kRetransmit, 900),
             tcp6(4, Transport::kReceive, 10), udp4(5, Transport::kSend, 40), udp4(6, Transport::kReceive, 60),
             writers::packet({7}, 0, {{Protocol::kTcp, Transport::kFailure}, {}, {}, 0, 3})});
  const FlowTotals all = flows();
  REQUIRE(all.groups.size() == 3);
  CHECK(all.groups[0].key.remote.text() == "[2001:db8::2]:443");
  CHECK(all.groups[0].total.sent_bytes == 70'000);
  CHECK(all.groups[0].total.count(Transport::kRetransmit) == 1);
  CHECK(all.groups[1].key.local.text() == "192.0.2.1:5000");
  CHECK(all.groups[1].total.bytes() == 100);
  CHECK(all.all.count(Transport::kFailure) == 1);
  CHECK(flows({.address = "2001:DB8::2"}).all.received_bytes == 10);
  CHECK(flows({.events = {.range = {0, 600}}, .port = 53}, FlowGrouping::kRemote).all.bytes() == 40);
  CHECK(store.sql("SELECT operation, pid, remote_address, remote_port, failure_code FROM network WHERE ts >= 600") ==
        "receive|12|192.0.2.2|53|NULL; failure|NULL|NULL|NULL|3");
}

TEST_CASE_FIXTURE(IoFixture, "io: a packet that the network provider repeats counts once") {
  const OwnedEvent sent = udp4(5, Transport::kSend, 40);
  const OwnedEvent repeated =
      writers::manifest_event({6}, providers::kKernelNetwork, 42, 0, {sent.payload.begin(), sent.payload.end()});
  store.add({repeated}, "provider");
  store.add({sent, repeated}, "both");
  for (const char* trace : {"provider", "both"})
    CHECK(store.sql("SELECT protocol, sum(bytes) FROM network", trace) == "udp|40");
}

TEST_CASE_FIXTURE(IoFixture, "io: retransmits are a finding when they come in a burst") {
  std::vector<OwnedEvent> events;
  events.reserve(23);
  for (int64_t count = 0; count < 12; ++count) events.push_back(tcp6(count * 30'000'000, Transport::kRetransmit));
  for (int64_t count = 0; count < 11; ++count) events.push_back(tcp6(500'000'000 + count, Transport::kRetransmit));
  store.add(events);
  CHECK(kNetworkQuestion.find(opened(), {0, 40 * kNanosPerSecond}).empty());
  CHECK(kNetworkQuestion.find(opened(), {}).at(0).range == TimeRange{50'000'000'000, 50'000'001'001});
}

TEST_CASE_FIXTURE(IoFixture, "io: a file key that is used again has the name of its time, with a drive letter") {
  store.add({disk_read(10, 1), file_name({20}, NameChange::kEnds, 1, R"(\Device\HarddiskVolume3\old)"),
             file_name({30}, NameChange::kBegins, 1, "middle"), disk_read(40, 1),
             file_name({50}, NameChange::kEnds, 1, "middle"), disk_read(55, 1),
             file_name({60}, NameChange::kBegins, 1, "new"), disk_read(70, 1), disk_read(72, 2),
             file_name({80}, NameChange::kHolds, 1, "new"), file_name({80}, NameChange::kHolds, 2, "NEW"),
             writers::volume({90}, R"(\Device\HarddiskVolume3\)", R"(D:\)")});
  CHECK(store.sql("SELECT file FROM disk_io") == R"(D:\old; middle; NULL; new; NEW)");
  CHECK(store.sql("SELECT file FROM disk_io WHERE ts BETWEEN 4000 AND 5000") == "middle");
  const IoTotals files = totals({});
  CHECK(files.groups.at(0).key.path == "new");
  CHECK(files.groups[0].total.read_bytes == 1024);
  CHECK(files.all.unnamed == 1);
}

TEST_CASE_FIXTURE(IoFixture, "io: a file operation takes its end from its completion, even past the range") {
  const writers::Request open{.tid = 20, .duration = 5, .irp = 1, .file_object = 9, .name = R"(\??\C:\a)"};
  const writers::Request read{.tid = 20, .duration = 3'000'000, .bytes = 100, .irp = 1, .file_object = 9};
  const writers::Request denied{.tid = 24, .duration = 1, .bytes = 7, .status = 0xC0000022, .irp = 2};
  store.add({writers::thread(writers::Life::kStart, {0}, {.pid = 8, .tid = 20}),
             file_request(FileOperation::kOpen, {10}, open), file_completion({10}, open),
             file_request(FileOperation::kRead, {20}, read),
             file_completion({20}, {.duration = read.duration, .bytes = 60, .irp = 1}),
             file_request(FileOperation::kWrite, {30}, denied),  // its completion is lost
             file_request(FileOperation::kWrite, {40}, denied), file_completion({40}, denied),
             file_request(FileOperation::kClose, {4'000'000}, read),
             file_request(FileOperation::kRead, {4'000'001}, read)});
  CHECK(store.sql("SELECT operation, file, bytes, duration_ns, status_name FROM file_io ORDER BY ts") ==
        R"(open|C:\a|0|500|STATUS_SUCCESS; read|C:\a|60|300000000|STATUS_SUCCESS; write|NULL|7|NULL|NULL; )"
        R"(write|NULL|0|100|STATUS_ACCESS_DENIED; close|C:\a|0|NULL|NULL; read|NULL|100|NULL|NULL)");
  CHECK(totals({Source::kFile, {.range = {2000, 5000}, .pid = 8}}).all.latency.total() == 300'000'000);
  CHECK(store.sql("SELECT printf('%x', status) FROM file_io WHERE failed") == "c0000022");
  CHECK(totals({.source = Source::kFile, .failed = true}).all.count == 1);
  CHECK(kFileQuestion.find(opened(), {}).at(0).text.starts_with(R"(A file read of C:\a by process 8 took 300 ms)"));
}

TEST_CASE_FIXTURE(IoFixture, "io: registry operations get full key names") {
  store.add({key_request(KeyOperation::kOpen, {1}, {.name = R"(\Registry\User\S-1-5-18)"}),
             key_request(KeyOperation::kOpen, {2}, {.object = 1, .status = 0xC0000034, .name = "Shop"}),
             key_request(KeyOperation::kSetValue, {3, 0, 4}, {.object = 1, .duration = 2, .name = "Rate"}),
             key_request(KeyOperation::kOpen, {6}, {.object = 2, .name = "Lost"}),
             key_name({9}, NameChange::kHolds, 1, R"(\REGISTRY\MACHINE\SOFTWARE)")});
  CHECK(store.sql("SELECT key, value, failed, duration_ns FROM registry") ==
        R"(HKU\S-1-5-18|NULL|0|0; HKLM\SOFTWARE\Shop|NULL|1|0; HKLM\SOFTWARE|Rate|0|200; ?\Lost|NULL|0|0)");
  CHECK(totals({Source::kRegistry}).all.unnamed == 1);
  CHECK(totals({.source = Source::kRegistry, .path = "software"}).all.count == 2);
}

TEST_CASE_FIXTURE(IoFixture, "io: a name past the limit is visibly cut") {
  const std::string longest(io::kMaxNameLength, 'a');
  store.add({file_name({0}, NameChange::kBegins, 1, longest), file_name({0}, NameChange::kBegins, 2, longest + "b"),
             disk_read(1, 1), disk_read(2, 2)});
  CHECK(store.sql("SELECT substr(file, 1024) FROM disk_io") == "a; a...");
}

TEST_CASE_FIXTURE(IoFixture, "io: the slowest come first, and the buckets add up") {
  std::vector<OwnedEvent> events;
  events.reserve(50);
  for (int64_t count = 0; count < 50; ++count) events.push_back(disk_read(count * 100, 1, count * 7 % 50));
  store.add(events);
  IoScan scan(opened(), {}, unknown_layouts);
  const std::vector<StoredIo> slowest = slowest_io(scan, 2);
  REQUIRE(slowest.size() == 2);
  CHECK(slowest[0].duration == 4900);
  CHECK(slowest[1].duration == 4800);
  IoScan again(opened(), {}, unknown_layouts);
  CHECK(io_over_time(again, {{0, 600'000}, 2}).at(1).values == std::vector<std::optional<double>>{15'360, 10'240});
}

TEST_CASE_FIXTURE(IoFixture, "io: mutated records are read or counted, and never both") {
  const writers::Request request{.tid = 20, .object = 1, .duration = 5, .bytes = 9, .name = "name"};
  const std::vector<OwnedEvent> models = {tcp6(0, Transport::kSend, 5),
                                          udp4(0, Transport::kReceive, 5),
                                          disk_read(0, 1),
                                          file_request(FileOperation::kOpen, {0}, request),
                                          hard_fault({0}, request),
                                          key_request(KeyOperation::kQueryValue, {0}, request)};
  std::mt19937 random(7);
  std::vector<OwnedEvent> events;
  for (int64_t time = 10; time < 610; ++time) {
    const OwnedEvent& model = models[random() % models.size()];
    ByteBuffer payload(model.payload.begin(), model.payload.end());
    payload[random() % payload.size()] = static_cast<uint8_t>(random());
    if (random() % 2 == 0) payload.resize(random() % payload.size());
    events.push_back(writers::classic_event({time}, model.type.provider, model.type.opcode,
                                            static_cast<uint16_t>(2 + random() % 3), payload));
  }
  store.add(events);
  uint64_t seen = flows().all.count(Transport::kSend) + flows().all.count(Transport::kReceive);
  for (const Source source : {Source::kDisk, Source::kHardFault, Source::kRegistry, Source::kFile}) {
    UnknownLayouts own({});
    IoScan scan(opened(), {source}, own);
    seen += total_io(scan, IoGrouping::kPath, IoSort::kP99).all.count;
    for (const UnknownLayout& layout : own.all()) seen += layout.count;
  }
  UnknownLayouts own({});
  PacketScan scan(opened(), {}, own);
  total_flows(scan, FlowGrouping::kProcess, FlowSort::kBytes);
  for (const UnknownLayout& layout : own.all()) seen += layout.count;
  CHECK(seen == events.size());
}

TEST_CASE("io: percentiles lie within a 32nd of the true ones") {
  std::mt19937_64 random(3);
  for (int round = 0; round < 20; ++round) {
    io::Latency latency;
    std::vector<Nanos> durations(200);
    for (Nanos& duration : durations) {
      duration = static_cast<Nanos>(random() >> (2 + random() % 62));
      latency.add(duration);
    }
    std::ranges::sort(durations);
    for (const unsigned percent : {50U, 90U, 99U, 100U}) {
      const Nanos exact = durations[percent * 2 - 1];
      CHECK(std::abs(latency.percentile(percent) - exact) <= exact / 32);
    }
  }
}

TEST_CASE("io: groups stay bounded, and keep a large one that comes late") {
  struct Sum {
    void add(uint64_t more) { value += more; }
    uint64_t value = 0;
  };
  RankedGroups<size_t, Sum, std::hash<size_t>> groups([](const Sum& sum) { return std::pair(sum.value, uint64_t{0}); });
  for (size_t key = 0; key <= kMaxRankedGroups; ++key) groups.add(key, key == kMaxRankedGroups ? 5U : 1U);
  const auto ranking = groups.finish();
  CHECK(ranking.groups.at(0).key == kMaxRankedGroups);
  CHECK(ranking.groups.at(1).key == 0);
  CHECK(ranking.groups.back().key == kMaxRankedGroups / 2 - 1);
  CHECK(ranking.folded == kMaxRankedGroups / 2);
  CHECK(ranking.all.value == kMaxRankedGroups + 5);
}

TEST_CASE("io: real kernel traces give the known counts and bytes") {
  const std::optional<ByteBuffer> known = testing::shared_data("etl/kernel-detail.json");
  if (!known) return;
  const nlohmann::json files = nlohmann::json::parse(*known)["files"];
  for (const auto& entry : files.items()) {
    const std::optional<ByteBuffer> file = testing::shared_data("etl/" + entry.key());
    if (!file) continue;
    CAPTURE(entry.key());
    IoFixture trace;
    trace.store.import(*file);
    const auto check = [&entry](const char* path, uint64_t count, uint64_t bytes) {
      CAPTURE(path);
      CHECK(nlohmann::json{count, bytes} ==
            entry.value().value(nlohmann::json::json_pointer(path), nlohmann::json{0, 0}));
    };
    const FlowTotal tcp = trace.flows({.protocol = Protocol::kTcp}).all;
    check("/network_count_bytes/tcp_send", tcp.count(Transport::kSend), tcp.sent_bytes);
    check("/network_count_bytes/tcp_recv", tcp.count(Transport::kReceive), tcp.received_bytes);
    const FlowTotal udp = trace.flows({.protocol = Protocol::kUdp}).all;
    check("/network_count_bytes/udp_send", udp.count(Transport::kSend), udp.sent_bytes);
    check("/network_count_bytes/udp_recv", udp.count(Transport::kReceive), udp.received_bytes);
    const IoTotal disk = trace.totals({Source::kDisk}).all;
    check("/disk_count_bytes/read", disk.reads, disk.read_bytes);
    check("/disk_count_bytes/write", disk.writes, disk.write_bytes);
    const IoTotal faults = trace.totals({Source::kHardFault}).all;
    check("/hard_faults_count_bytes", faults.count, faults.read_bytes);
    CHECK(trace.unknown_layouts.all().empty());
  }
}

}  // namespace
}  // namespace etwlens::storage
