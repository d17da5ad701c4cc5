#include "storage/queries/power/idle_scan.h"

namespace etwlens::storage {
namespace {

using power::Period;
using power::Transition;

EventFilter idle_events_in(const PowerTrace& trace, TimeRange range) {
  return {.range = range, .cpu = trace.only_cpu(), .type = [](const TypeInfo& type) {
            return power::is_transition(type.type);
          }};
}

}  // namespace

IdleTransitionScan::IdleTransitionScan(PowerTrace& trace, Nanos from) : trace_(trace) {
  if (trace.idle_source() != IdleSource::kContextSwitches) {
    find_earlier_events(from);
    events_.emplace(trace.reader(), idle_events_in(trace, {.from = from}));
    return;
  }
  switches_.emplace(trace.reader(), TimeRange{.from = from});
  for (const cpu::ContextSwitch& change : switches_->last_before()) {
    if (!trace.wants(change.cpu)) continue;
    earlier_[change.cpu] = power::transition_of(change);
    running_[change.cpu] = change.new_tid;
  }
}

std::optional<Transition> IdleTransitionScan::next() {
  if (switches_) return next_switch();
  while (const StoredEvent* const event = events_->next()) {
    if (std::optional<Transition> transition = read(*event)) return transition;
  }
  return std::nullopt;
}

void IdleTransitionScan::find_earlier_events(Nanos from) {
  EventScan scan(trace_.reader(), idle_events_in(trace_, {.to = from}), Order::kDescending);
  while (const StoredEvent* const event = trace_.is_everyone(earlier_.count()) ? nullptr : scan.next()) {
    if (earlier_.find(event->cpu()) != nullptr) continue;
    if (const std::optional<Transition> transition = read(*event)) earlier_[transition->cpu] = *transition;
  }
}

std::optional<Transition> IdleTransitionScan::read(const StoredEvent& event) {
  return trace_.checked(event,
                        trace_.wants(event.cpu()) ? power::read_transition(event.record(), event.ts()) : std::nullopt);
}

std::optional<Transition> IdleTransitionScan::next_switch() {
  while (const cpu::ContextSwitch* const change = switches_->next()) {
    if (!trace_.wants(change->cpu)) continue;
    Transition transition = power::transition_of(*change);
    const uint32_t* const running = running_.find(change->cpu);
    transition.follows_gap = running != nullptr && *running != change->old_tid;
    running_[change->cpu] = change->new_tid;
    return transition;
  }
  return std::nullopt;
}

IdlePeriodScan::IdlePeriodScan(PowerTrace& trace)
    : trace_(trace),
      held_(trace.held_for_idling()),
      transitions_(trace, trace.range().from),
      latest_(transitions_.earlier()) {}

std::optional<Period> IdlePeriodScan::next() {
  std::optional<Period> period = next_closed();
  if (!period) period = next_open();
  if (period && trace_.touches_outage(period->span)) period->state = power::kUnknownState;
  return period;
}

// It reads on past the range until each processor's last period is closed, since only its end tells if events were
// lost.
std::optional<Period> IdlePeriodScan::next_closed() {
  const Nanos range_end = trace_.range().to;
  while (const std::optional<Transition> end = is_reading_ ? transitions_.next() : std::nullopt) {
    const Transition* const start = latest_.find(end->cpu);
    if (start != nullptr && start->ts >= range_end) continue;
    Period period = power::period_between(start, &*end, held_);
    latest_[end->cpu] = *end;
    if (end->ts >= range_end) {
      ++past_range_;
      is_reading_ = !trace_.is_everyone(past_range_) || past_range_ != latest_.count();
    }
    return period;
  }
  is_reading_ = false;
  return std::nullopt;
}

std::optional<Period> IdlePeriodScan::next_open() {
  while (next_open_cpu_ < power::kMaxProcessors) {
    const Transition* const start = latest_.find(next_open_cpu_++);
    if (start != nullptr && start->ts < trace_.range().to) return power::period_between(start, nullptr, held_);
  }
  return std::nullopt;
}

power::ByProcessor<Transition> last_idle_entries(PowerTrace& trace) {
  power::ByProcessor<Transition> entries;
  IdleTransitionScan(trace, trace.reader().info().span().to)
      .earlier()
      .for_each([&](uint16_t cpu, const Transition& last) {
        if (power::is_idle(last.after)) entries[cpu] = last;
      });
  return entries;
}

}  // namespace etwlens::storage
