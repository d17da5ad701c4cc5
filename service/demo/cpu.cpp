#include <array>
#include <random>
#include <utility>

#include "decoder/writers/kernel_events.h"
#include "service/demo/story.h"

namespace etwlens::demo {
namespace {

// Far longer than Windows' millisecond, which keeps the demo small.
constexpr int64_t kSampleIntervalMs = 250;
constexpr uint64_t kIdleLoop = kKernel + 0x41'2C5F;

// Something that a thread is found doing. Each thread keeps to one processor.
struct Activity {
  uint16_t cpu = 0;
  uint32_t percent = 0;  // of that processor's time
  uint32_t pid = 0;
  uint32_t tid = 0;
  std::vector<uint64_t> stack;
  int64_t from_ms = 0;
  int64_t to_ms = kDurationMs;
};

std::vector<Activity> activities() {
  return {
      {0, 6, kSystemPid, kSystemTid, {kTcpip + 0x3'1A19, kTcpip + 0x2'E7C4, kKernel + 0x23'9B0E, kKernel + 0x41'7D84}},
      {0, 9, kLeakerPid, kListenerTid,
       thread_stack({kKernel + 0x42'A105, kNtdll + 0x9'F454, kSockets + 0x1'23B1, kOrders + 0x1288})},
      {1, 34, kLeakerPid, kWorkerTid, thread_stack({kPricing + 0x5A20, kPricing + 0x1C44, kPriceOrder, kWorkerLoop})},
      {1, 15, kLeakerPid, kWorkerTid, thread_stack({kOrders + 0x40A6, kReadOrder, kWorkerLoop})},
      {1, 5, kLeakerPid, kWorkerTid,
       thread_stack({kNtdll + 0x1'6E12, kRuntime + 0xD9B6, kOrders + 0x4011, kReadOrder, kWorkerLoop})},
      {2, 22, kInventoryPid, kQueryTid,
       thread_stack({kInventory + 0x2'71C3, kInventory + 0x8E50, kInventory + 0x1310})},
      {3, 3, kExplorerPid, kExplorerTid, thread_stack({kExplorer + 0x6'40D2, kExplorer + 0x1'1A7C})},
      {3, 85, kReportPid, kReportTid, thread_stack({kRuntime + 0x4'2B10, kReport + 0x3391, kReport + 0x1124}),
       kReportStartMs, kReportEndMs},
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

}  // namespace

Events cpu_events() {
  const std::vector<Activity> choices = activities();
  std::mt19937 random;
  std::array<uint32_t, kCpus> running{};
  Events events;
  for (int64_t tick_ms = kSampleIntervalMs / 2; tick_ms < kDurationMs; tick_ms += kSampleIntervalMs) {
    for (uint16_t cpu = 0; cpu < kCpus; ++cpu) {
      const int64_t now_ms = tick_ms + cpu;
      const Activity* const activity = choose(choices, cpu, now_ms, static_cast<uint32_t>(random() % 100));
      const uint32_t tid = activity != nullptr ? activity->tid : 0;
      if (const uint32_t before = std::exchange(running[cpu], tid); before != tid) {
        events.push_back(context_switch(at_ms(now_ms - kSampleIntervalMs / 2, cpu), before, tid));
      }
      const writers::At at = at_ms(now_ms, cpu);
      events.push_back(sample(at, tid, activity != nullptr ? activity->stack.front() : kIdleLoop));
      if (activity != nullptr) events.push_back(stack_walk(at, {at.time, activity->pid, tid}, activity->stack));
    }
  }
  return events;
}

}  // namespace etwlens::demo
