#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "decoder/interrupts/routine_run.h"
#include "decoder/power/by_processor.h"
#include "decoder/power/idle_records.h"

namespace etwlens::power {

// An interrupt is served just before or just after the idle exit is written, depending on how the processor slept.
constexpr Nanos kWakeWindow = 500'000;

enum class WakeCause : uint8_t {
  kIsr,
  kDpc,
  kThread,
  kOnTime,  // nothing was recorded, but it slept about as long as Windows expected, as when a timer is due
  kUnexplained,
};

constexpr auto kWakeCauseNames = std::to_array<std::string_view>({"isr", "dpc", "thread", "on_time", "unexplained"});

struct Wake {
  Nanos ts = 0;
  uint16_t cpu = 0;
  std::optional<Nanos> slept;
  WakeCause cause = WakeCause::kUnexplained;
  uint64_t routine = 0;  // of an ISR or a DPC
  uint32_t tid = kNoId;  // of a thread
};

// No event says why a processor woke, so this blames what it ran first. Give it the events in the order written.
class WakeBlamer {
 public:
  explicit WakeBlamer(std::function<void(const Wake&)> sink) : sink_(std::move(sink)) {}

  void add(const Transition& transition);
  void add(const interrupts::RoutineRun& run);
  void add(const cpu::ContextSwitch& change);
  // Gives the wakes that still wait for a cause.
  void finish() const;

 private:
  struct Processor {
    std::optional<Transition> entry;
    std::optional<interrupts::RoutineRun> run_while_idle;
    std::optional<Wake> unexplained;
  };

  void settle(Processor& processor) const;

  std::function<void(const Wake&)> sink_;
  ByProcessor<Processor> processors_;
};

}  // namespace etwlens::power
