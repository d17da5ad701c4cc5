#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "decoder/base/time.h"
#include "decoder/events/event.h"

namespace etwlens::interrupts {

// Windows' watchdog stops a machine after two minutes without a thread. A longer run has a damaged time stamp.
constexpr Nanos kLongestRun = 150 * kNanosPerSecond;

enum class Kind : uint8_t { kDpc, kIsr };

constexpr auto kKindNames = std::to_array<std::string_view>({"dpc", "isr"});

constexpr std::string_view kind_name(Kind kind) {
  return kKindNames[static_cast<size_t>(kind)];
}

// The longest that Microsoft advises a driver to take.
constexpr Nanos advised_limit(Kind kind) {
  return kind == Kind::kDpc ? 100'000 : 25'000;
}

// The values are the opcodes, in the PerfInfo class.
enum class Variety : uint8_t {
  kMessageIsr = 50,
  kThreadedDpc = 66,
  kLineIsr = 67,
  kOrdinaryDpc = 68,
  kTimerDpc = 69,
  kPassiveIsr = 95,
};

// Nothing for any other event.
std::optional<Variety> variety_of(const EventType& type);
// "ordinary", "timer" or "threaded" for a DPC; "line", "message" or "passive" for an ISR.
std::string_view variety_name(Variety variety);
// Whether it runs in a thread, so that DPCs can cut in.
bool is_preemptible(Variety variety);

// One call of a deferred procedure or of an interrupt service routine.
struct RoutineRun {
  TimeRange span;  // with whatever interrupted it
  uint64_t routine = 0;
  uint16_t cpu = 0;
  Variety variety = Variety::kOrdinaryDpc;
  std::optional<uint16_t> vector;  // of an ISR
  std::optional<bool> claimed;     // whether an ISR found that its device had asked

  Kind kind() const;
  Nanos duration() const { return span.to - span.from; }
};

// `ts` is the record's, which is written when the routine returns. Nothing if it is cut short or its times are absurd.
std::optional<RoutineRun> read_routine_run(const Event& event, Nanos ts, const Clock& clock);

}  // namespace etwlens::interrupts
