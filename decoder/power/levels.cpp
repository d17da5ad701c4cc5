#include "decoder/power/levels.h"

#include <algorithm>

#include "decoder/base/byte_cursor.h"
#include "decoder/events/providers.h"
#include "decoder/power/by_processor.h"
#include "decoder/power/event_ids.h"
#include "decoder/power/idle_records.h"

namespace etwlens::power {
namespace {

constexpr size_t kSpeedChangeSize = 24;
constexpr size_t kTargetChangeSize = 16;

// A field that gives a gauge its value, and the events that may have it.
struct GaugeField {
  Gauge gauge;
  std::string_view name;
  std::array<std::optional<Id>, 7> ids;

  bool is_in(const EventType& type) const {
    return std::ranges::any_of(ids, [&type](std::optional<Id> id) { return id && is(type, *id); });
  }
};

constexpr auto kGaugeFields = std::to_array<GaugeField>({
    {Gauge::kMhz, "Speed", {Id::kDomainPerfState, Id::kPerfState, Id::kOtherPerfState, Id::kPerfStateHv}},
    {Gauge::kHwpRequest, "State", {Id::kDomainPerfState, Id::kPerfState, Id::kOtherPerfState, Id::kPerfStateHv}},
    {Gauge::kDeliveredPerformance,
     "DeliveredPerformance",
     {Id::kDelivered, Id::kDeliveredHv, Id::kDeliveredInMhz, Id::kUtility, Id::kUtilityHv, Id::kPerfRundown,
      Id::kPerfRundownHv}},
    {Gauge::kDeliveredFrequency, "DeliveredFrequency", {Id::kDelivered}},
    {Gauge::kDeliveredFrequency, "Frequency", {Id::kUtility, Id::kUtilityHv}},
    {Gauge::kDeliveredMhz, "DeliveredFrequencyMhz", {Id::kDeliveredHv, Id::kDeliveredInMhz, Id::kPerfRundown}},
    {Gauge::kThermalCap, "Cap", {Id::kThermalCap, Id::kThermalCapHv}},
    {Gauge::kThermalCap, "ThermalCap", {Id::kPerfRundown, Id::kPerfRundownHv}},
    {Gauge::kBiosCap, "Cap", {Id::kBiosCap, Id::kBiosCapHv}},
    {Gauge::kBiosCap, "BiosCap", {Id::kPerfRundown, Id::kPerfRundownHv}},
    {Gauge::kMinimum,
     "MinPercent",
     {Id::kDomainPerfState, Id::kPerfState, Id::kPerfStateHv, Id::kPerfRundown, Id::kPerfRundownHv}},
    {Gauge::kMaximum,
     "MaxPercent",
     {Id::kDomainPerfState, Id::kPerfState, Id::kPerfStateHv, Id::kPerfRundown, Id::kPerfRundownHv}},
    {Gauge::kEpp, "EppPercent", {Id::kPerfState, Id::kPerfStateHv, Id::kPerfRundown, Id::kPerfRundownHv}},
    {Gauge::kParked, "Parked", {Id::kPerfRundown}},
});

Level switched(Gauge gauge, uint16_t cpu, bool is_on) {
  return {gauge, cpu, is_on ? kOn : 0, is_on ? 0 : kOn};
}

std::optional<std::vector<Level>> read_parking_rundown(const events::Fields& fields, const Topology& topology) {
  const std::optional<std::vector<uint16_t>> cpus = topology.members(fields);
  const std::optional<std::vector<uint16_t>> parked = topology.set_named(fields, "Parked");
  if (!cpus || !parked) return std::nullopt;
  std::vector<Level> levels;
  levels.reserve(cpus->size());
  for (const uint16_t cpu : *cpus) {
    const uint64_t value = std::ranges::find(*parked, cpu) != parked->end() ? kOn : 0;
    levels.push_back({Gauge::kParked, cpu, value, value});
  }
  return levels;
}

std::optional<std::vector<uint16_t>> processors_of(const EventType& type, const events::Fields& fields,
                                                   const Topology& topology) {
  if (is(type, Id::kDomainPerfState)) return topology.members(fields);
  const std::optional<uint16_t> cpu = topology.processor(fields);
  if (!cpu) return std::nullopt;
  return std::vector{*cpu};
}

// Seven bits of digits, and above them three of a power of ten.
uint32_t activity_window_of(uint64_t bits) {
  uint32_t microseconds = (bits >> 32) & 0x7F;
  for (uint64_t exponent = (bits >> 39) & 7; exponent > 0; --exponent) microseconds *= 10;
  return microseconds;
}

}  // namespace

GaugeSet set_of(std::initializer_list<Gauge> gauges) {
  GaugeSet set;
  for (const Gauge gauge : gauges) set.set(index_of(gauge));
  return set;
}

GaugeSet gauges_of(const EventType& type, std::string_view name, LevelSources sources) {
  if (is(type, Opcode::kSpeedChange)) return sources.speed_from_kernel ? set_of({Gauge::kMhz}) : GaugeSet();
  if (is(type, Opcode::kTargetChange)) return set_of({Gauge::kTargetState});
  if (is_any(type, {Id::kPark, Id::kUnpark, Id::kParkingRundown})) return set_of({Gauge::kParked});
  if (type.provider == providers::kKernelTimer && (name == kEnterDeepIdle || name == kExitDeepIdle)) {
    return set_of({Gauge::kDeepIdle});
  }
  if (is_any(type, {Id::kUtility, Id::kUtilityHv}) && !sources.delivered_from_utility) return {};
  GaugeSet set;
  for (const GaugeField& field : kGaugeFields) {
    if (field.is_in(type)) set.set(index_of(field.gauge));
  }
  if (sources.speed_from_kernel) set.reset(index_of(Gauge::kMhz));
  return set;
}

std::optional<std::vector<Level>> read_kernel_levels(const Event& event, const Topology& topology) {
  const bool is_speed = is(event.type, Opcode::kSpeedChange);
  if (event.type.version != kKernelRecordVersion || topology.has_several_groups() ||
      event.payload.size() != (is_speed ? kSpeedChangeSize : kTargetChangeSize)) {
    return std::nullopt;
  }
  ByteCursor payload(event.payload, "The power record");
  if (is_speed) payload.skip(sizeof(uint32_t));  // whether by voltage or by throttling
  uint64_t value = payload.u32();
  std::optional<uint64_t> previous = payload.u32();
  if (is_speed) {
    const bool failed = payload.read<int32_t>() < 0;
    if (failed) value = *previous;
  } else {
    value = c_state_of(value).value_or(kUnknownState);
    previous = c_state_of(*previous).value_or(kUnknownState);
  }
  std::vector<uint16_t> cpus;
  if (!topology.expand(0, payload.u64(), cpus)) return std::nullopt;
  std::vector<Level> levels;
  levels.reserve(cpus.size());
  for (const uint16_t cpu : cpus)
    levels.push_back({is_speed ? Gauge::kMhz : Gauge::kTargetState, cpu, value, previous});
  return levels;
}

std::optional<std::vector<Level>> read_levels(const EventType& type, const events::Fields& fields,
                                              const Topology& topology) {
  if (is(type, Id::kParkingRundown)) return read_parking_rundown(fields, topology);
  const std::optional<std::vector<uint16_t>> cpus = processors_of(type, fields, topology);
  if (!cpus) return std::nullopt;
  if (is_any(type, {Id::kPark, Id::kUnpark})) {
    return std::vector{switched(Gauge::kParked, cpus->front(), is(type, Id::kPark))};
  }
  const bool is_rundown = is_any(type, {Id::kPerfRundown, Id::kPerfRundownHv});
  std::vector<Level> levels;
  for (const GaugeField& field : kGaugeFields) {
    std::optional<uint64_t> value = field.is_in(type) ? number_named(fields, field.name) : std::nullopt;
    if (!value) continue;
    if (field.gauge == Gauge::kParked && *value != 0) value = kOn;
    for (const uint16_t cpu : *cpus) levels.push_back({field.gauge, cpu, *value, is_rundown ? value : std::nullopt});
  }
  return levels;
}

std::optional<std::vector<Level>> read_deep_idle(std::string_view name, uint16_t cpu) {
  if (cpu >= kMaxProcessors) return std::nullopt;
  return std::vector{switched(Gauge::kDeepIdle, cpu, name == kEnterDeepIdle)};
}

HwpRequest::HwpRequest(uint64_t bits)
    : raw(bits),
      minimum(static_cast<uint8_t>(bits)),
      maximum(static_cast<uint8_t>(bits >> 8)),
      desired(static_cast<uint8_t>(bits >> 16)),
      epp(static_cast<uint8_t>(bits >> 24)),
      activity_window_us(activity_window_of(bits)),
      package_control(((bits >> 42) & 1) != 0) {}

}  // namespace etwlens::power
