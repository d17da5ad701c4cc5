#include <array>
#include <random>

#include "decoder/writers/heap_writer.h"
#include "service/demo/programs.h"

namespace etwlens::demo {
namespace {

constexpr size_t kSnapshots = 5;
constexpr int64_t kFirstSnapshotMs = 30'000;
constexpr int64_t kSnapshotIntervalMs = 60'000;

constexpr uint64_t kHeapHandle = 0x1D1'0208'0000;
constexpr uint64_t kRegionSize = 0x40'0000;  // each site's blocks lie in a region of their own
constexpr uint64_t kBlockHeaderSize = 16;
constexpr size_t kPageSize = 0x1000;

// A place in orders.exe that allocates.
struct Site {
  std::vector<std::string_view> calls;  // empty if it ran before tracking began
  std::array<uint32_t, kSnapshots> live_blocks{};
  uint32_t min_size = 0;
  uint32_t max_size = 0;
  bool keeps_blocks = true;  // or frees them all between two snapshots
};

std::vector<Site> sites() {
  const auto while_pricing = [](std::string_view function) {
    return std::vector<std::string_view>{function, "pricing!price_line", "orders!Worker::price_order",
                                         "orders!Worker::run"};
  };
  const Site before_tracking = {{}, {310, 310, 310, 310, 310}, 16, 900};
  const Site settings = {{"orders!Settings::load", "orders!main"}, {24, 24, 24, 24, 24}, 32, 256};
  // The leak: a quote for each line of each order, which nothing frees.
  const Site quotes = {while_pricing("pricing!Quote::create"), {160, 480, 800, 1120, 1440}, 384, 384};
  const Site price_cache = {while_pricing("pricing!PriceCache::insert"), {90, 230, 256, 256, 256}, 2048, 2048};
  const Site parser_churn = {{"orders!OrderParser::parse", "orders!Worker::read_order", "orders!Worker::run"},
                             {120, 410, 60, 520, 330},
                             24,
                             1500,
                             false};
  return {before_tracking, settings, quotes, price_cache, parser_churn};
}

writers::HeapStream stream_of(size_t snapshot) {
  std::vector<writers::HeapStack> stacks;
  writers::HeapContent heap{.handle = kHeapHandle};
  for (const Site& site : sites()) {
    heap.reserved += kRegionSize;
    const uint64_t region = kHeapHandle + heap.reserved - kRegionSize;
    const uint64_t stack_id = site.calls.empty() ? 0 : region;
    if (stack_id != 0) {
      std::vector<std::string_view> calls = {"ntdll!RtlAllocateHeap", "ucrtbase!malloc"};
      calls.insert(calls.end(), site.calls.begin(), site.calls.end());
      stacks.push_back({stack_id, thread_stack(call_stack(calls))});
    }
    // The same seed gives the same blocks again, so those of a site that keeps them survive.
    std::mt19937 random(site.keeps_blocks ? 0 : static_cast<uint32_t>(snapshot));
    uint64_t used = kPageSize;
    for (uint32_t count = 0; count < site.live_blocks[snapshot]; ++count) {
      const uint32_t size = site.min_size + static_cast<uint32_t>(random() % (site.max_size - site.min_size + 1));
      heap.blocks.push_back({region + used, size, stack_id});
      used += align_up(size, kBlockHeaderSize) + kBlockHeaderSize;
    }
    heap.committed += align_up(used, kPageSize);
  }
  return writers::write_heap_stream(stacks, {heap});
}

}  // namespace

Events heap_events() {
  Events events;
  for (uint32_t index = 0; index < kSnapshots; ++index) {
    const writers::SnapshotOrigin origin{at_ms(kFirstSnapshotMs + index * kSnapshotIntervalMs), kLeakerPid,
                                         kListenerTid, index + 1};
    const Events snapshot = snapshot_events(stream_of(index), origin);
    events.insert(events.end(), snapshot.begin(), snapshot.end());
  }
  return events;
}

}  // namespace etwlens::demo
