#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "decoder/events/event.h"
#include "decoder/events/providers.h"

// The events that tell of processor power. They come from three providers.
namespace etwlens::power {

// Of the kernel logger's Power class.
enum class Opcode : uint8_t {
  kSpeedChange = 51,
  kTargetChange = 53,
  kIdleEnter = 57,
  kIdleExit = 58,
  kExitLatency = 60,
  kProcessorSelection = 61,
  kPlatformSelection = 62,
};

constexpr uint16_t kKernelRecordVersion = 2;

// Of Kernel-Processor-Power. Those that end in Hv are about the hypervisor's processors.
enum class Id : uint16_t {
  kDomainPerfState = 9,
  kPerfState = 10,
  kUtility = 12,
  kPark = 14,
  kUnpark = 15,
  kOtherPerfState = 18,
  kCStates = 44,
  kBiosCap = 47,
  kThermalCap = 48,
  kParkingStats = 53,
  kCapabilities = 56,
  kPerfRundown = 64,
  kParkingRundown = 65,
  kProcessorId = 68,
  kBucketLimits = 82,
  kVetoName = 91,
  kDelivered = 111,
  kUtilityHv = 139,
  kDeliveredHv = 141,
  kPerfStateHv = 144,
  kBiosCapHv = 145,
  kThermalCapHv = 146,
  kPerfRundownHv = 147,
  kDeliveredInMhz = 148,
  kCapabilitiesHv = 150,
  kCStatesHv = 158,
  kQosSelection = 202,
  kQosRundown = 203,
};

// Kernel.Timer's events are told apart by name alone.
constexpr std::string_view kEnterDeepIdle = "ProcessorEnterDeepIdle";
constexpr std::string_view kExitDeepIdle = "ProcessorExitDeepIdle";

inline bool is(const EventType& type, Opcode opcode) {
  return type.opcode == static_cast<uint8_t>(opcode) && type.provider == providers::kPower;
}

inline bool is(const EventType& type, Id id) {
  return type.id == static_cast<uint16_t>(id) && type.provider == providers::kProcessorPower;
}

inline bool is_any(const EventType& type, std::initializer_list<Id> ids) {
  return std::ranges::any_of(ids, [&type](Id id) { return is(type, id); });
}

}  // namespace etwlens::power
