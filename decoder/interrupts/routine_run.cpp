#include "decoder/interrupts/routine_run.h"

#include <algorithm>

#include "decoder/base/byte_cursor.h"
#include "decoder/events/providers.h"

namespace etwlens::interrupts {
namespace {

struct VarietyInfo {
  Variety variety;
  Kind kind;
  std::string_view name;
};

constexpr auto kVarieties = std::to_array<VarietyInfo>({
    {Variety::kOrdinaryDpc, Kind::kDpc, "ordinary"},
    {Variety::kTimerDpc, Kind::kDpc, "timer"},
    {Variety::kThreadedDpc, Kind::kDpc, "threaded"},
    {Variety::kMessageIsr, Kind::kIsr, "message"},
    {Variety::kLineIsr, Kind::kIsr, "line"},
    {Variety::kPassiveIsr, Kind::kIsr, "passive"},
});

// From this version on, an ISR's result is one byte and its vector follows.
constexpr uint16_t kVectorVersion = 2;
constexpr size_t kResultAndVectorSize = 3;

const VarietyInfo* find_variety(Variety variety) {
  const auto found = std::ranges::find(kVarieties, variety, &VarietyInfo::variety);
  return found != kVarieties.end() ? &*found : nullptr;
}

}  // namespace

std::optional<Variety> variety_of(const EventType& type) {
  const auto variety = static_cast<Variety>(type.opcode);
  if (type.provider != providers::kPerfInfo || find_variety(variety) == nullptr) return std::nullopt;
  return variety;
}

std::string_view variety_name(Variety variety) {
  return find_variety(variety)->name;
}

bool is_preemptible(Variety variety) {
  return variety == Variety::kThreadedDpc || variety == Variety::kPassiveIsr;
}

Kind RoutineRun::kind() const {
  return find_variety(variety)->kind;
}

std::optional<RoutineRun> read_routine_run(const Event& event, Nanos ts, const Clock& clock) {
  const std::optional<Variety> variety = variety_of(event.type);
  const size_t pointer_size = event.type.pointer_size == 4 ? 4 : 8;
  if (!variety || event.payload.size() < sizeof(int64_t) + pointer_size) return std::nullopt;
  ByteCursor payload(event.payload, "The interrupt record");
  RoutineRun run{.span = {clock.to_nanos(payload.i64()), ts},
                 .routine = payload.pointer(pointer_size),
                 .cpu = event.cpu,
                 .variety = *variety};
  if (run.duration() < 0 || run.duration() > kLongestRun) return std::nullopt;
  if (run.kind() == Kind::kIsr && event.type.version >= kVectorVersion) {
    if (payload.remaining() < kResultAndVectorSize) return std::nullopt;
    run.claimed = payload.u8() != 0;
    run.vector = payload.u16();
  }
  return run;
}

}  // namespace etwlens::interrupts
