#include "decoder/power/wakes.h"

namespace etwlens::power {
namespace {

Wake wake_at(const Transition& exit, const std::optional<Transition>& entry) {
  Wake wake{.ts = exit.ts, .cpu = exit.cpu};
  if (!entry || exit.follows_gap) return wake;
  wake.slept = exit.ts - entry->ts;
  const std::optional<Nanos> expected = entry->forecast ? entry->forecast->duration : std::nullopt;
  if (expected && *wake.slept >= *expected - *expected / 10 && *wake.slept <= *expected + kWakeWindow) {
    wake.cause = WakeCause::kOnTime;
  }
  return wake;
}

void blame(Wake& wake, const interrupts::RoutineRun& run) {
  wake.cause = run.kind() == interrupts::Kind::kIsr ? WakeCause::kIsr : WakeCause::kDpc;
  wake.routine = run.routine;
}

}  // namespace

void WakeBlamer::add(const Transition& transition) {
  Processor& processor = processors_[transition.cpu];
  settle(processor);
  const std::optional<Transition> entry = std::exchange(processor.entry, std::nullopt);
  const std::optional<interrupts::RoutineRun> run = std::exchange(processor.run_while_idle, std::nullopt);
  if (is_idle(transition.after)) processor.entry = transition;
  if (!transition.is_wake()) return;

  processor.unexplained = wake_at(transition, entry);
  if (!run || transition.ts - run->span.to > kWakeWindow) return;
  blame(*processor.unexplained, *run);
  settle(processor);
}

void WakeBlamer::add(const interrupts::RoutineRun& run) {
  if (run.cpu >= kMaxProcessors) return;
  Processor& processor = processors_[run.cpu];
  if (processor.unexplained) {
    if (run.span.from - processor.unexplained->ts <= kWakeWindow) blame(*processor.unexplained, run);
    settle(processor);
    return;
  }
  // Of routines that follow closely on each other, the first began it.
  std::optional<interrupts::RoutineRun>& first = processor.run_while_idle;
  if (first && run.span.from - first->span.to <= kWakeWindow) {
    first->span.to = run.span.to;
  } else {
    first = run;
  }
}

void WakeBlamer::add(const cpu::ContextSwitch& change) {
  if (change.cpu >= kMaxProcessors) return;
  Processor& processor = processors_[change.cpu];
  if (processor.unexplained && change.old_tid == cpu::kIdleTid && change.new_tid != kNoId &&
      change.ts - processor.unexplained->ts <= kWakeWindow) {
    processor.unexplained->cause = WakeCause::kThread;
    processor.unexplained->tid = change.new_tid;
  }
  settle(processor);
}

void WakeBlamer::finish() const {
  processors_.for_each([this](uint16_t /*cpu*/, const Processor& processor) {
    if (processor.unexplained) sink_(*processor.unexplained);
  });
}

void WakeBlamer::settle(Processor& processor) const {
  if (processor.unexplained) sink_(*processor.unexplained);
  processor.unexplained.reset();
}

}  // namespace etwlens::power
