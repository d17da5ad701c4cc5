#include "decoder/power/idle_records.h"

#include <fmt/core.h>

#include "decoder/base/byte_cursor.h"
#include "decoder/power/event_ids.h"

namespace etwlens::power {
namespace {

constexpr Nanos kNanosPerUnit = 100;
// A longer time stands for "for ever".
constexpr uint64_t kMostUnits = uint64_t{86'400} * kNanosPerSecond / kNanosPerUnit;

constexpr size_t kEnterSize = 16;
constexpr size_t kExitSize = 8;
constexpr size_t kSelectionHeadSize = 8;
constexpr size_t kExitLatencySize = 20;
constexpr uint32_t kInvalidSampleFlag = 4;
constexpr size_t kMaxBucketLimits = 256;

constexpr uint32_t kFirstKernelVeto = 0x8000'0000;
constexpr auto kKernelVetoes = std::to_array<std::string_view>({
    "a veto was registered beforehand",
    "another processor must start this state",
    "waking would take longer than the system allows",
    "the expected idle time is too short",
    "a device is not idle enough",
    "another processor is not idle enough",
    "only the platform may enter this state",
    "the state must be interruptible",
    "a legacy override forbids it",
    "the C-state check failed",
    "there is no such C-state",
    "a coordinated state that it depends on is not possible",
});
constexpr uint32_t kDisabledVeto = 0xFFFF'FFFE;
constexpr uint32_t kActiveProcessorVeto = 0xFFFF'FFFF;

ByteCursor payload_of(const Event& event) {
  return {event.payload, "The power record"};
}

// Windows 7 and 8 are thought to write the state alone, or with fewer details.
std::optional<Transition> read_enter(const Event& event, Transition transition) {
  if (event.payload.size() < sizeof(uint32_t) || event.payload.size() > kEnterSize) return std::nullopt;
  ByteCursor payload = payload_of(event);
  const std::optional<CState> state = c_state_of(payload.u32());
  if (!state) return std::nullopt;
  transition.after = *state;
  if (event.payload.size() < kEnterSize) return transition;
  Forecast& forecast = transition.forecast.emplace();
  forecast.properties = payload.u16();
  forecast.wake_reason = payload.u8();
  payload.skip(1);
  if (const uint64_t units = payload.u64(); units <= kMostUnits) {
    forecast.duration = static_cast<Nanos>(units) * kNanosPerUnit;
  }
  return transition;
}

std::optional<Transition> read_exit(const Event& event, Transition transition) {
  if (event.payload.size() != kExitSize) return std::nullopt;
  ByteCursor payload = payload_of(event);
  // An entry that was given up may name no state.
  transition.before = c_state_of(payload.u32()).value_or(kSomeIdleState);
  transition.failed = payload.read<int32_t>() < 0;
  return transition;
}

}  // namespace

std::optional<CState> c_state_of(uint64_t recorded) {
  if (recorded >= kDeepestCState) return std::nullopt;
  return static_cast<CState>(recorded + 1);
}

std::string state_name(CState state) {
  if (state <= kDeepestCState) return fmt::format("C{}", state);
  return state == kSomeIdleState ? "idle" : "unknown";
}

bool is_transition(const EventType& type) {
  return is(type, Opcode::kIdleEnter) || is(type, Opcode::kIdleExit);
}

std::optional<Transition> read_transition(const Event& event, Nanos ts) {
  if (event.type.version > kKernelRecordVersion) return std::nullopt;
  const Transition transition{.ts = ts, .cpu = event.cpu};
  return is(event.type, Opcode::kIdleEnter) ? read_enter(event, transition) : read_exit(event, transition);
}

Transition transition_of(const cpu::ContextSwitch& change) {
  Transition transition{.ts = change.ts, .cpu = change.cpu};
  if (change.old_tid == cpu::kIdleTid) {
    transition.before = c_state_of(change.previous_cstate.value_or(kDeepestCState)).value_or(kSomeIdleState);
  }
  if (change.new_tid == cpu::kIdleTid) transition.after = kSomeIdleState;
  if (change.new_tid == kNoId) transition.after = kUnknownState;
  return transition;
}

std::string Selection::state_text() const {
  const std::optional<CState> named = is_platform ? std::nullopt : c_state_of(state);
  return named ? state_name(*named) : std::to_string(state);
}

bool is_selection(const EventType& type) {
  return is(type, Opcode::kProcessorSelection) || is(type, Opcode::kPlatformSelection);
}

std::optional<Selection> read_selection(const Event& event) {
  if (event.type.version != kKernelRecordVersion || event.payload.size() < kSelectionHeadSize) return std::nullopt;
  ByteCursor payload = payload_of(event);
  Selection selection{.is_platform = is(event.type, Opcode::kPlatformSelection), .state = payload.u32()};
  const uint64_t count = payload.u32();
  if (payload.remaining() != count * sizeof(uint32_t)) return std::nullopt;
  while (!payload.at_end()) selection.vetoes.push_back(payload.u32());
  return selection;
}

std::string veto_text(uint32_t reason) {
  if (reason - kFirstKernelVeto < kKernelVetoes.size()) return std::string(kKernelVetoes[reason - kFirstKernelVeto]);
  if (reason == kDisabledVeto) return "the state is disabled";
  if (reason == kActiveProcessorVeto) return "a processor is active";
  return fmt::format("{:#x}", reason);
}

std::optional<ExitLatency> read_exit_latency(const Event& event) {
  if (event.type.version != kKernelRecordVersion || event.payload.size() != kExitLatencySize) return std::nullopt;
  ByteCursor payload = payload_of(event);
  const uint32_t flags = payload.u32();
  ExitLatency latency{.platform_state = payload.u32(),
                      .processor_state = c_state_of(payload.u32()).value_or(kUnknownState)};
  const uint32_t return_units = payload.u32();
  const uint32_t total_units = payload.u32();
  if ((flags & kInvalidSampleFlag) != 0 || return_units == UINT32_MAX || total_units == UINT32_MAX) return latency;
  latency.is_measured = true;
  latency.return_ns = return_units * kNanosPerUnit;
  latency.total_ns = total_units * kNanosPerUnit;
  return latency;
}

std::optional<std::vector<Nanos>> read_bucket_limits(const Event& event) {
  if (event.type.version != 0 || event.payload.size() < sizeof(uint32_t)) return std::nullopt;
  ByteCursor payload = payload_of(event);
  const uint64_t count = payload.u32();
  if (count > kMaxBucketLimits || payload.remaining() != count * sizeof(uint64_t)) return std::nullopt;
  std::vector<Nanos> limits;
  while (!payload.at_end()) {
    const uint64_t units = payload.u64();
    if (units == 0 || units > kMostUnits) continue;  // the outer edges
    const Nanos limit = static_cast<Nanos>(units) * kNanosPerUnit;
    if (!limits.empty() && limit <= limits.back()) return std::nullopt;
    limits.push_back(limit);
  }
  if (limits.empty()) return std::nullopt;
  return limits;
}

std::vector<Nanos> usual_bucket_limits() {
  std::vector<Nanos> limits = {100'000, 250'000, 500'000, 750'000, 1'000'000};
  while (limits.back() < kNanosPerSecond) limits.push_back(limits.back() * 2);
  return limits;
}

}  // namespace etwlens::power
