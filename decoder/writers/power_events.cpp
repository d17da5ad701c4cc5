#include "decoder/writers/power_events.h"

#include <utility>

#include "decoder/base/byte_writer.h"
#include "decoder/events/providers.h"
#include "decoder/power/levels.h"

namespace etwlens::writers {
namespace {

using power::Id;
using power::Opcode;

// TraceLogging's in-types.
constexpr uint8_t kInUint8 = 4;
constexpr uint8_t kInUint16 = 6;
constexpr uint8_t kInUint32 = 8;
constexpr uint8_t kInUint64 = 10;
constexpr uint8_t kInFixedArrayOfStructs = 0xB8;

uint32_t recorded_state(power::CState state) {
  return state - 1U;
}

ByteWriter& group_and_number(ByteWriter& payload, At at) {
  return payload.u16(0).u8(static_cast<uint8_t>(at.cpu));
}

ByteWriter about_processor(At at) {
  ByteWriter payload;
  group_and_number(payload, at);
  return payload;
}

OwnedEvent with_description(const OwnedEvent& event, std::string_view name, Bytes fields) {
  ByteWriter schema;
  schema.u16(0).u8(0).narrow_string(name).bytes(fields);
  schema.patch(0, static_cast<uint16_t>(schema.size()));
  return event.with_item(ExtendedType::kTraceLoggingSchema, schema.view());
}

}  // namespace

OwnedEvent power_record(At at, Opcode opcode, ByteBuffer payload) {
  return classic_event(at, providers::kPower, static_cast<uint8_t>(opcode), power::kKernelRecordVersion,
                       std::move(payload));
}

OwnedEvent idle_enter(At at, power::CState state, uint64_t expected, uint16_t properties) {
  return power_record(at, Opcode::kIdleEnter,
                      ByteWriter().u32(recorded_state(state)).u16(properties).u16(0).u64(expected).take());
}

OwnedEvent idle_exit(At at, power::CState state, uint32_t status) {
  return power_record(at, Opcode::kIdleExit, ByteWriter().u32(recorded_state(state)).u32(status).take());
}

OwnedEvent idle_selection(At at, power::CState state, const std::vector<uint32_t>& vetoes) {
  ByteWriter payload;
  payload.u32(recorded_state(state)).u32(static_cast<uint32_t>(vetoes.size()));
  for (const uint32_t veto : vetoes) payload.u32(veto);
  return power_record(at, Opcode::kProcessorSelection, payload.take());
}

OwnedEvent exit_latency(At at, power::CState state, uint32_t return_time, uint32_t total_time) {
  return power_record(at, Opcode::kExitLatency,
                      ByteWriter().u32(0).u32(0).u32(recorded_state(state)).u32(return_time).u32(total_time).take());
}

OwnedEvent target_change(At at, power::CState from, power::CState to) {
  return power_record(at, Opcode::kTargetChange,
                      ByteWriter().u32(recorded_state(to)).u32(recorded_state(from)).u64(uint64_t{1} << at.cpu).take());
}

OwnedEvent speed_change(At at, uint32_t from_mhz, uint32_t to_mhz) {
  return power_record(at, Opcode::kSpeedChange,
                      ByteWriter().u32(1).u32(to_mhz).u32(from_mhz).u32(0).u64(uint64_t{1} << at.cpu).take());
}

OwnedEvent processor_power_event(At at, Id id, uint8_t version, ByteBuffer payload) {
  return manifest_event(at, providers::kProcessorPower, static_cast<uint16_t>(id), version, std::move(payload));
}

OwnedEvent perf_state_change(At at, uint32_t mhz, uint32_t hwp_request) {
  const power::HwpRequest request(hwp_request);
  ByteWriter payload;
  group_and_number(payload.u32(hwp_request).u32(mhz), at).u32(100).u32(0);
  payload.u32(request.minimum * 100U / std::max<uint32_t>(request.maximum, 1)).u32(100).u32(request.epp * 100U / 255);
  return processor_power_event(at, Id::kPerfState, 4, payload.u32(0).u32(1).u32(1).u32(0).take());
}

OwnedEvent perf_rundown(At at, uint32_t nominal_mhz) {
  return processor_power_event(at, Id::kPerfRundown, 0,
                               about_processor(at).u32(0).u32(100).u32(100).u32(100).u32(nominal_mhz).take());
}

OwnedEvent recorded_utility(At at, uint64_t busy, uint64_t idle, uint32_t delivered_percent) {
  ByteWriter payload;
  group_and_number(payload.i64(at.time).u64(idle).u64(busy).u32(delivered_percent), at);
  return processor_power_event(at, Id::kUtility, 1, payload.u32(delivered_percent).u16(0).u16(0).u8(0).take());
}

OwnedEvent delivered_change(At at, uint32_t percent) {
  return processor_power_event(at, Id::kDelivered, 2, about_processor(at).u32(percent).u64(0).u32(percent).take());
}

OwnedEvent thermal_cap(At at, uint32_t percent) {
  return processor_power_event(at, Id::kThermalCap, 0, about_processor(at).u32(percent).take());
}

OwnedEvent park_core(At at, bool parked) {
  ByteWriter payload;
  return processor_power_event(at, parked ? Id::kPark : Id::kUnpark, 0,
                               group_and_number(payload.i64(at.time), at).take());
}

OwnedEvent parking_stats(At at, const std::vector<uint64_t>& histogram) {
  const size_t cpus = histogram.size() - 1;
  ByteWriter payload;
  payload.u16(0).pointer((uint64_t{1} << cpus) - 1, at.pointer_size).u8(static_cast<uint8_t>(cpus));
  payload.u32(static_cast<uint32_t>(histogram.size()));
  for (const uint64_t ticks : histogram) payload.u64(ticks);
  return processor_power_event(at, Id::kParkingStats, 0, payload.take());
}

OwnedEvent bucket_limits(At at, const std::vector<uint64_t>& limits) {
  ByteWriter payload;
  payload.u32(static_cast<uint32_t>(limits.size()));
  for (const uint64_t limit : limits) payload.u64(limit);
  return processor_power_event(at, Id::kBucketLimits, 0, payload.take());
}

OwnedEvent deep_idle(At at, bool enters) {
  return with_description(manifest_event(at, providers::kKernelTimer, 0, 0, {}),
                          enters ? power::kEnterDeepIdle : power::kExitDeepIdle, {});
}

OwnedEvent c_state_table(At at, const std::vector<CStateCost>& states) {
  const auto count = static_cast<uint16_t>(states.size());
  ByteWriter fields;
  fields.narrow_string("Group").u8(kInUint16).narrow_string("Number").u8(kInUint8);
  fields.narrow_string("StateCount")
      .u8(kInUint32)
      .narrow_string("CstStates")
      .u8(kInFixedArrayOfStructs)
      .u8(2)
      .u16(count);
  fields.narrow_string("Latency").u8(kInUint16).narrow_string("PowerConsumption").u8(kInUint32);
  ByteWriter payload = about_processor(at);
  payload.u32(count);
  for (const CStateCost& state : states) payload.u16(state.latency_us).u32(state.power_mw);
  return with_description(processor_power_event(at, Id::kCStates, 0, payload.take()), "BiosCStatesRundown",
                          fields.view());
}

OwnedEvent qos_selection(At at, const std::vector<uint64_t>& hwp_requests) {
  const auto count = static_cast<uint16_t>(hwp_requests.size());
  ByteWriter fields;
  fields.narrow_string("DomainId").u8(kInUint32).narrow_string("QosClassCount").u8(kInUint16);
  fields.narrow_string("QosClasses").u8(kInFixedArrayOfStructs).u8(1).u16(count);
  fields.narrow_string("SelectedState").u8(kInUint64);
  ByteWriter payload;
  payload.u32(0).u16(count);
  for (const uint64_t request : hwp_requests) payload.u64(request);
  return with_description(processor_power_event(at, Id::kQosSelection, 0, payload.take()), "QosClassPerfSelection",
                          fields.view());
}

OwnedEvent routine_run(At at, interrupts::Variety variety, uint64_t routine, int64_t duration, uint16_t vector) {
  ByteWriter payload;
  payload.i64(at.time).pointer(routine, at.pointer_size);
  if (interrupts::RoutineRun{.variety = variety}.kind() == interrupts::Kind::kIsr) payload.u8(1).u16(vector).u8(0);
  if (variety == interrupts::Variety::kMessageIsr) payload.u32(0);
  at.time += duration;
  return classic_event(at, providers::kPerfInfo, static_cast<uint8_t>(variety), 2, payload.take());
}

}  // namespace etwlens::writers
