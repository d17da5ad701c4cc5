#include <random>

#include "decoder/writers/io_events.h"
#include "decoder/writers/kernel_events.h"
#include "service/demo/story.h"

namespace etwlens::demo {
namespace {

using writers::Connection;
using writers::Endpoint;
using writers::Tcp;

constexpr int64_t kOrderIntervalMs = 1500;
constexpr uint32_t kClients = 3;
constexpr uint32_t kOrdersPerRetransmit = 25;

// The outside addresses are those set aside for documentation.
constexpr Endpoint kShop = {{192, 0, 2, 10}, 8443};
constexpr Endpoint kStockClient = {{127, 0, 0, 1}, 49722};
constexpr Endpoint kStockServer = {{127, 0, 0, 1}, 5433};
constexpr Connection kAskingStock = {kLeakerPid, kStockClient, kStockServer};
constexpr Connection kAnsweringStock = {kInventoryPid, kStockServer, kStockClient};

// For four seconds, the line to one customer drops most of what is sent.
constexpr int64_t kBurstStartMs = 180'000;
constexpr int64_t kBurstRetransmits = 40;
constexpr int64_t kBurstIntervalMs = 100;

constexpr io::Endpoint kResolverClient = {{192, 0, 2, 10}, 4, 53211};
constexpr io::Endpoint kNameServer = {{192, 0, 2, 53}, 4, 53};
constexpr io::Endpoint kReportClient = {{0x20, 0x01, 0x0D, 0xB8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x10}, 16, 49801};
constexpr io::Endpoint kHeadOffice = {{0x20, 0x01, 0x0D, 0xB8, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x25}, 16, 443};

// report.exe looks up the head office, reaches it at the second try, and uploads its report over IPv6.
void add_upload(Events& events) {
  using io::Transport;
  const auto add = [&events](int64_t ms, io::Protocol protocol, Transport transport, uint32_t bytes) {
    const bool is_lookup = protocol == io::Protocol::kUdp;
    const io::Packet about{{protocol, transport},
                           is_lookup ? kResolverClient : kReportClient,
                           is_lookup ? kNameServer : kHeadOffice,
                           bytes};
    events.push_back(writers::packet(at_ms(kReportEndMs - 4000 + ms, 3), kReportPid, about));
  };
  add(0, io::Protocol::kUdp, Transport::kSend, 41);
  add(12, io::Protocol::kUdp, Transport::kReceive, 69);
  add(1020, io::Protocol::kTcp, Transport::kReconnect, 0);
  add(1050, io::Protocol::kTcp, Transport::kConnect, 0);
  for (int64_t ms = 1100; ms < 1900; ms += 100) add(ms, io::Protocol::kTcp, Transport::kSend, 65'536);
  add(2000, io::Protocol::kTcp, Transport::kReceive, 212);
  add(2010, io::Protocol::kTcp, Transport::kDisconnect, 0);
}

Connection client(uint32_t number) {
  return {
      kLeakerPid, kShop, {{198, 51, 100, static_cast<uint8_t>(21 + number)}, static_cast<uint16_t>(50112 + number)}};
}

void add_order(Events& events, int64_t now_ms, std::mt19937& random) {
  const auto below = [&random](uint32_t limit) { return static_cast<uint32_t>(random() % limit); };
  const Connection customer = client(below(kClients));
  const uint32_t order = 400 + below(1000);
  const uint32_t question = 80 + below(40);
  const uint32_t answer = 1500 + below(4000);
  const uint32_t receipt = 600 + below(300);
  events.insert(events.end(), {tcp(Tcp::kReceive, at_ms(now_ms), customer, order),
                               tcp(Tcp::kSend, at_ms(now_ms + 2, 1), kAskingStock, question),
                               tcp(Tcp::kReceive, at_ms(now_ms + 3, 2), kAnsweringStock, question),
                               tcp(Tcp::kSend, at_ms(now_ms + 11, 2), kAnsweringStock, answer),
                               tcp(Tcp::kReceive, at_ms(now_ms + 12, 1), kAskingStock, answer),
                               tcp(Tcp::kSend, at_ms(now_ms + 30, 1), customer, receipt)});
  if (below(kOrdersPerRetransmit) == 0) events.push_back(tcp(Tcp::kRetransmit, at_ms(now_ms + 330), customer, receipt));
}

}  // namespace

Events network_events() {
  Events events = {tcp(Tcp::kConnect, at_ms(40, 1), kAskingStock), tcp(Tcp::kAccept, at_ms(41, 2), kAnsweringStock)};
  for (uint32_t number = 0; number < kClients; ++number) {
    events.push_back(tcp(Tcp::kAccept, at_ms(200 + 90 * number), client(number)));
  }
  std::mt19937 random;
  for (int64_t now_ms = kOrderIntervalMs; now_ms < kDurationMs; now_ms += kOrderIntervalMs) {
    add_order(events, now_ms, random);
  }
  for (int64_t count = 0; count < kBurstRetransmits; ++count)
    events.push_back(tcp(Tcp::kRetransmit, at_ms(kBurstStartMs + 50 + count * kBurstIntervalMs), client(1), 760));
  add_upload(events);
  return events;
}

}  // namespace etwlens::demo
