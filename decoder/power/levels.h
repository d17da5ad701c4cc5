#pragma once

#include <array>
#include <bitset>
#include <initializer_list>
#include <optional>
#include <vector>

#include "decoder/events/event.h"
#include "decoder/power/topology.h"

// What a processor keeps until an event changes it: its speed, its target idle state, whether it is parked.
namespace etwlens::power {

enum class Gauge : uint8_t {
  kMhz,
  kDeliveredPerformance,
  kDeliveredFrequency,
  kDeliveredMhz,
  kThermalCap,
  kBiosCap,
  kMinimum,
  kMaximum,
  kEpp,
  kParked,
  kDeepIdle,
  kTargetState,  // a CState
  kHwpRequest,
};

struct GaugeInfo {
  Gauge gauge;
  std::string_view name;
  std::string_view meaning;
  bool is_quantity = true;  // so that a mean makes sense
};

// In the order of Gauge.
constexpr auto kGauges = std::to_array<GaugeInfo>({
    {Gauge::kMhz, "mhz", "The frequency that Windows chose, idle time included."},
    {Gauge::kDeliveredPerformance, "delivered_performance_percent", "The performance delivered; 100 is nominal."},
    {Gauge::kDeliveredFrequency, "delivered_frequency_percent", "The frequency delivered; 100 is nominal."},
    {Gauge::kDeliveredMhz, "delivered_mhz", "The frequency delivered, where Windows gives it in MHz."},
    {Gauge::kThermalCap, "thermal_cap_percent", "The most performance that cooling allowed."},
    {Gauge::kBiosCap, "bios_cap_percent", "The most performance that the firmware allowed."},
    {Gauge::kMinimum, "minimum_percent", "The least performance that Windows asked for."},
    {Gauge::kMaximum, "maximum_percent", "The most performance that Windows asked for."},
    {Gauge::kEpp, "epp_percent", "The energy preference: 0 favours speed, and 100 energy."},
    {Gauge::kParked, "parked_percent", "The share of time that it was parked."},
    {Gauge::kDeepIdle, "deep_idle_percent", "The share of time in what Kernel.Timer calls deep idle."},
    {Gauge::kTargetState, "target_state", "The idle state to enter next.", false},
    {Gauge::kHwpRequest, "hwp_request", "The performance request, as written to the processor.", false},
});

// What the gauges that are only on or off read when on, so that their mean is a percentage.
constexpr uint64_t kOn = 100;

using GaugeSet = std::bitset<kGauges.size()>;

constexpr size_t index_of(Gauge gauge) {
  return static_cast<size_t>(gauge);
}
GaugeSet set_of(std::initializer_list<Gauge> gauges);

struct Level {
  Gauge gauge{};
  uint16_t cpu = 0;
  uint64_t value = 0;
  std::optional<uint64_t> previous;  // if the event tells what held before it
};

// Where two events tell the same, which of them a trace is read by.
struct LevelSources {
  bool speed_from_kernel = false;       // the kernel logger's records, which also tell the speed before
  bool delivered_from_utility = false;  // RecordedUtility, for want of DeliveredPerfChange
};

// The gauges that events of this type and name may set.
GaugeSet gauges_of(const EventType& type, std::string_view name, LevelSources sources);

// The three below give nothing for a layout or a processor that is not known.
// A record of the kernel logger. Its mask does not say of which group, so it is of no use on a machine with several.
std::optional<std::vector<Level>> read_kernel_levels(const Event& event, const Topology& topology);
// An event of Kernel-Processor-Power.
std::optional<std::vector<Level>> read_levels(const EventType& type, const events::Fields& fields,
                                              const Topology& topology);
// An event of Kernel.Timer, which is about the processor that wrote it.
std::optional<std::vector<Level>> read_deep_idle(std::string_view name, uint16_t cpu);

// The fields of Intel's IA32_HWP_REQUEST. On other processors the same bits mean something else.
struct HwpRequest {
  explicit HwpRequest(uint64_t bits);

  uint64_t raw;
  uint8_t minimum;
  uint8_t maximum;
  uint8_t desired;              // 0 leaves the choice to the hardware
  uint8_t epp;                  // 0 favours speed, and 255 energy
  uint32_t activity_window_us;  // 0 leaves the choice to the hardware
  bool package_control;
};

}  // namespace etwlens::power
