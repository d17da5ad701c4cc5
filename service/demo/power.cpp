#include "service/demo/power.h"

#include <algorithm>
#include <array>

#include "decoder/cpu/context_switch.h"
#include "decoder/writers/power_events.h"

namespace etwlens::demo {
namespace {

using writers::At;

constexpr int64_t kTicksPerMs = at_ms(1).time;
constexpr int64_t kEnterDelay = 50;
constexpr int64_t kCheckIntervalMs = 10'000;
constexpr uint32_t kNominalMhz = 2400;
constexpr uint16_t kClockOwner = 1 << 3;
constexpr uint32_t kTooShortVeto = 0x8000'0003;
constexpr uint32_t kBalancedRequest = 0x8000'2A04;
constexpr uint32_t kFastRequest = 0x2000'2A10;

// report.exe heats the machine until it is throttled.
constexpr int64_t kThrottledFromMs = kReportEndMs - kCheckIntervalMs;
constexpr uint32_t kThrottledPercent = 70;

// The last processor has so little to do that it is parked during its long sleeps.
constexpr uint16_t kSpareCpu = kCpus - 1;
constexpr int64_t kParkAfter = 4'000 * kTicksPerMs;

power::CState depth_of(const Sleep& sleep) {
  const int64_t length_ms = (sleep.to - sleep.from) / kTicksPerMs;
  if (length_ms > 1'000) return 3;
  return length_ms > 300 ? 2 : 1;
}

void add_sleep(Events& events, const Sleep& sleep) {
  const At enter{sleep.from + kEnterDelay, sleep.cpu};
  const At exit{sleep.to - kWakeLead, sleep.cpu};
  const power::CState state = depth_of(sleep);
  // Packets wake the first processor long before its timer would.
  const auto expected = static_cast<uint64_t>(exit.time - enter.time) * (sleep.cpu == 0 ? 3 : 1);
  events.push_back(idle_enter(enter, state, expected, sleep.cpu == 0 ? kClockOwner : 0));
  events.push_back(idle_exit(exit, state));
  if (sleep.cpu != kSpareCpu) return;

  // Only this processor gets the rarer events, which keeps the demo small.
  events.push_back(idle_selection(enter, state, std::vector(size_t{3} - state, kTooShortVeto)));
  if (exit.time - enter.time < kParkAfter) return;
  const auto latency = static_cast<uint32_t>(9'000 + exit.time / kTicksPerMs % 2'000);
  events.insert(events.end(), {park_core(enter, true), deep_idle(enter, true), deep_idle(exit, false),
                               park_core(exit, false), exit_latency(exit, state, latency / 3, latency)});
}

uint32_t performance_percent(int64_t now_ms, uint16_t cpu) {
  if (now_ms >= kThrottledFromMs && now_ms < kReportEndMs) return kThrottledPercent;
  if (now_ms >= kReportStartMs && now_ms < kReportEndMs) return 150;
  return cpu == 1 ? 120 : 60;
}

void add_speed(Events& events, uint16_t cpu) {
  const At start = at_ms(0, cpu);
  events.insert(events.end(), {perf_rundown(start, kNominalMhz), target_change(start, 3, 3),
                               c_state_table(start, {{1, 1000}, {120, 350}, {900, 150}})});
  uint32_t mhz = kNominalMhz;
  for (const int64_t now_ms : {int64_t{0}, kReportStartMs, kThrottledFromMs, kReportEndMs}) {
    const At at = at_ms(now_ms, cpu);
    const uint32_t percent = performance_percent(now_ms, cpu);
    const uint32_t new_mhz = kNominalMhz * percent / 100;
    events.insert(events.end(), {speed_change(at, mhz, new_mhz), delivered_change(at, percent),
                                 perf_state_change(at, new_mhz, percent > 100 ? kFastRequest : kBalancedRequest)});
    mhz = new_mhz;
  }
  events.insert(
      events.end(),
      {target_change(at_ms(kReportStartMs, cpu), 3, 1), target_change(at_ms(kReportEndMs, cpu), 1, 3),
       thermal_cap(at_ms(kThrottledFromMs, cpu), kThrottledPercent), thermal_cap(at_ms(kReportEndMs, cpu), 100)});
}

// Windows' periodic check, from a look at the processors every so often.
void add_checks(Events& events, const std::vector<Sleep>& all_sleeps) {
  constexpr int64_t kLookMs = 250;
  std::vector<std::array<bool, kCpus>> is_asleep(kDurationMs / kLookMs);
  for (const Sleep& sleep : all_sleeps) {
    const int64_t last = std::min((sleep.to / kTicksPerMs + kLookMs / 2) / kLookMs, kDurationMs / kLookMs);
    for (int64_t look = (sleep.from / kTicksPerMs + kLookMs / 2) / kLookMs; look < last; ++look) {
      is_asleep[static_cast<size_t>(look)][sleep.cpu] = true;
    }
  }
  std::vector<uint64_t> histogram(kCpus + 1);
  std::array<uint64_t, kCpus> idle{};
  events.push_back(parking_stats(at_ms(0), histogram));
  int64_t now_ms = 0;
  for (const std::array<bool, kCpus>& look : is_asleep) {
    histogram[static_cast<size_t>(std::ranges::count(look, false))] += kLookMs * kTicksPerMs;
    for (uint16_t cpu = 0; cpu < kCpus; ++cpu) idle[cpu] += look[cpu] ? kLookMs * kTicksPerMs : 0;
    now_ms += kLookMs;
    if (now_ms % kCheckIntervalMs != 0) continue;
    events.push_back(parking_stats(at_ms(now_ms), histogram));
    for (uint16_t cpu = 0; cpu < kCpus; ++cpu) {
      events.push_back(recorded_utility(at_ms(now_ms, cpu), kCheckIntervalMs * kTicksPerMs - idle[cpu], idle[cpu],
                                        performance_percent(now_ms - 1, cpu)));
    }
    idle = {};
  }
}

}  // namespace

std::vector<Sleep> sleeps() {
  std::vector<cpu::ContextSwitch> changes;
  for (const Event& event : cpu_events()) {
    if (cpu::is_full_switch(event.type)) changes.push_back(cpu::read_full_switch(event, event.raw_time).value());
  }
  std::ranges::stable_sort(changes, {}, &cpu::ContextSwitch::ts);
  std::vector<Sleep> found;
  std::array<int64_t, kCpus> idle_since{};
  for (const cpu::ContextSwitch& change : changes) {
    const int64_t since = idle_since[change.cpu];
    if (change.old_tid == cpu::kIdleTid && change.ts - since > 2 * kWakeLead)
      found.push_back({change.cpu, since, change.ts});
    idle_since[change.cpu] = change.ts;
  }
  return found;
}

Events power_events(const std::vector<Sleep>& all_sleeps) {
  Events events = {
      bucket_limits(at_ms(0), {1'000, 10'000, 100'000, 1'000'000, 3'000'000, 10'000'000, 30'000'000, 100'000'000}),
      qos_selection(at_ms(0), {kFastRequest, kBalancedRequest})};
  for (uint16_t cpu = 0; cpu < kCpus; ++cpu) add_speed(events, cpu);
  for (const Sleep& sleep : all_sleeps) add_sleep(events, sleep);
  add_checks(events, all_sleeps);
  return events;
}

}  // namespace etwlens::demo
