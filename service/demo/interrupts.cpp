#include <string>

#include "decoder/writers/kernel_events.h"
#include "decoder/writers/power_events.h"
#include "service/demo/power.h"

namespace etwlens::demo {
namespace {

using interrupts::Variety;

constexpr Binary kNetworkCard = {R"(\SystemRoot\System32\drivers\shopnic.sys)", 0xFFFF'F801'5310'0000, 0x3'2000};
constexpr Binary kBackupFilter = {R"(\SystemRoot\System32\drivers\nightcopy.sys)", 0xFFFF'F801'5390'0000, 0x1'4000};
constexpr uint16_t kNetworkCardVector = 0x81;

// A backup driver's timer is quick but for once, when it holds a processor for 48 ms.
constexpr int64_t kBackupTimerIntervalMs = 15'000;
constexpr int64_t kLongDpcAtMs = 210'000;
constexpr int64_t kLongDpcTicks = 480'000;

}  // namespace

Events interrupt_events(const std::vector<Sleep>& all_sleeps) {
  Events events;
  for (const Binary& driver : {kNetworkCard, kBackupFilter}) {
    const writers::Image about{.path = std::string(driver.path), .base = driver.base, .size = driver.size};
    events.push_back(image(writers::Life::kRundownStart, at_ms(0), about));
  }
  // A packet is what wakes the first processor.
  for (const Sleep& sleep : all_sleeps) {
    if (sleep.cpu != 0) continue;
    const int64_t woke = sleep.to - kWakeLead;
    const auto variation = static_cast<int64_t>(events.size() * 37 % 100);
    events.push_back(writers::routine_run({woke + 10}, Variety::kMessageIsr, kNetworkCard + 0x21A0, 30 + variation / 2,
                                          kNetworkCardVector));
    events.push_back(
        writers::routine_run({woke + 120}, Variety::kOrdinaryDpc, kNetworkCard + 0x2C50, 200 + variation * 9));
  }
  for (int64_t now_ms = kBackupTimerIntervalMs; now_ms < kDurationMs; now_ms += kBackupTimerIntervalMs) {
    events.push_back(routine_run(at_ms(now_ms + 20, 1), Variety::kTimerDpc, kBackupFilter + 0x3F10,
                                 now_ms == kLongDpcAtMs ? kLongDpcTicks : 250));
  }
  return events;
}

}  // namespace etwlens::demo
