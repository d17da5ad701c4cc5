#include <random>
#include <utility>

#include "decoder/cpu/sample.h"
#include "decoder/writers/cpu_events.h"
#include "service/demo/programs.h"
#include "service/demo/scheduler.h"

namespace etwlens::demo {
namespace {

// Far longer than Windows' millisecond, which keeps the demo small.
constexpr int64_t kSampleIntervalMs = 250;
constexpr uint16_t kCacheMissSource = 10;
constexpr uint32_t kMissesPerSample = 65'536;
// A sale begins, and there are more discounts to try.
constexpr int64_t kSaleStartMs = 200'000;

// Something that a thread is found doing. Each thread keeps to one processor.
struct Activity {
  uint16_t cpu = 0;
  uint32_t percent = 0;  // of that processor's time
  uint32_t pid = 0;
  uint32_t tid = 0;
  std::vector<std::string_view> functions;  // none for explorer.exe, which has no symbols
  uint32_t miss_percent = 0;                // how often the cache's counter samples it too
  int64_t from_ms = 0;
  int64_t to_ms = kDurationMs;
};

std::vector<Activity> activities() {
  const std::vector<std::string_view> discounts = {"pricing!Discounts::best_for", "pricing!price_line",
                                                   "orders!Worker::price_order", "orders!Worker::run"};
  return {
      {0,
       6,
       kSystemPid,
       kSystemTid,
       {"tcpip!TcpChecksum", "tcpip!TcpReceive", "tcpip!IppReceivePackets", "ntoskrnl!ExpWorkerThread",
        "ntoskrnl!KiStartSystemThread"}},
      {0,
       9,
       kLeakerPid,
       kListenerTid,
       {"ntoskrnl!NtDeviceIoControlFile", "ntoskrnl!KiSystemCall64", "ntdll!NtDeviceIoControlFile", "ws2_32!recv",
        "orders!Listener::run", "orders!main"}},
      {1, 24, kLeakerPid, kWorkerTid, discounts, 5},
      {1,
       4,
       kLeakerPid,
       kWorkerTid,
       {"pricing!PriceCache::insert", "pricing!price_line", "orders!Worker::price_order", "orders!Worker::run"},
       30},
      {1, 15, kLeakerPid, kWorkerTid, {"orders!OrderParser::parse", "orders!Worker::read_order", "orders!Worker::run"}},
      {1,
       5,
       kLeakerPid,
       kWorkerTid,
       {"ntdll!RtlAllocateHeap", "ucrtbase!malloc", "orders!OrderParser::parse", "orders!Worker::read_order",
        "orders!Worker::run"},
       20},
      {1, 16, kLeakerPid, kWorkerTid, discounts, 5, kSaleStartMs},
      {2,
       22,
       kInventoryPid,
       kQueryTid,
       {"inventory!StockTable::scan", "inventory!StockTable::find", "inventory!QueryServer::run", "inventory!main"},
       70},
      {3, 3, kExplorerPid, kExplorerTid},
      {3,
       94,
       kReportPid,
       kReportTid,
       {"ucrtbase!qsort", "report!Report::sort_orders", "report!main"},
       25,
       kReportStartMs,
       kReportEndMs},
  };
}

// Null if the processor is idle. `roll` is below 100.
const Activity* choose(const std::vector<Activity>& choices, uint16_t cpu, int64_t now_ms, uint32_t roll) {
  for (const Activity& activity : choices) {
    // A thread must be switched out before its process ends.
    if (activity.cpu != cpu || now_ms < activity.from_ms || now_ms + kSampleIntervalMs >= activity.to_ms) continue;
    if (roll < activity.percent) return &activity;
    roll -= activity.percent;
  }
  return nullptr;
}

void add_samples(Events& events, writers::At at, const Activity& activity, uint32_t chance) {
  std::vector<uint64_t> stack = activity.functions.empty() ? std::vector{kExplorer + 0x6'40D2, kExplorer + 0x1'1A7C}
                                                           : call_stack(activity.functions, chance / 100);
  if (activity.pid != kSystemPid) stack = thread_stack(std::move(stack));
  events.insert(events.end(), {sample(at, activity.tid, stack.front()),
                               stack_walk(at, {at.time, activity.pid, activity.tid}, stack)});
  if (chance % 100 >= activity.miss_percent) return;
  at.time += at_ms(1).time;
  events.insert(events.end(), {counter_sample(at, activity.tid, stack.front(), kCacheMissSource),
                               stack_walk(at, {at.time, activity.pid, activity.tid}, stack)});
}

}  // namespace

Events cpu_events() {
  const std::vector<Activity> choices = activities();
  std::mt19937 random;
  const auto chance = [&random] { return static_cast<uint32_t>(random()); };
  Events events = {sampling_start(at_ms(0), cpu::kTimerSource, at_ms(kSampleIntervalMs).time, "Timer"),
                   sampling_start(at_ms(0), kCacheMissSource, kMissesPerSample, "CacheMisses")};
  Scheduler scheduler(events);
  for (int64_t tick_ms = kSampleIntervalMs / 2; tick_ms < kDurationMs; tick_ms += kSampleIntervalMs) {
    for (uint16_t cpu = 0; cpu < kCpus; ++cpu) {
      const int64_t now_ms = tick_ms + cpu;
      const Activity* const activity = choose(choices, cpu, now_ms, chance() % 100);
      scheduler.run(at_ms(now_ms - kSampleIntervalMs / 2, cpu), activity != nullptr ? activity->tid : 0, chance());
      if (activity != nullptr) {
        add_samples(events, at_ms(now_ms, cpu), *activity, chance());
      } else {
        events.push_back(sample(at_ms(now_ms, cpu), 0, address_in("ntoskrnl!KiIdleLoop")));
      }
    }
  }
  return events;
}

}  // namespace etwlens::demo
