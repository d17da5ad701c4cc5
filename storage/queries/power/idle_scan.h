#pragma once

#include <optional>

#include "decoder/power/period.h"
#include "storage/queries/cpu/switch_scan.h"
#include "storage/queries/power/power_trace.h"

namespace etwlens::storage {

// The transitions from a time to the trace's end, in order, from idle events or else from context switches.
class IdleTransitionScan {
 public:
  IdleTransitionScan(PowerTrace& trace, Nanos from);

  // Each processor's last one before `from`.
  const power::ByProcessor<power::Transition>& earlier() const { return earlier_; }
  std::optional<power::Transition> next();

 private:
  void find_earlier_events(Nanos from);
  std::optional<power::Transition> read(const StoredEvent& event);
  std::optional<power::Transition> next_switch();

  PowerTrace& trace_;
  power::ByProcessor<power::Transition> earlier_;
  std::optional<EventScan> events_;
  std::optional<SwitchScan> switches_;
  power::ByProcessor<uint32_t> running_;  // the thread that each processor's last switch brought
};

// Every period that touches the range, whole: those at its edges reach outside it. Each processor's come in order.
class IdlePeriodScan {
 public:
  explicit IdlePeriodScan(PowerTrace& trace);

  std::optional<power::Period> next();

 private:
  std::optional<power::Period> next_closed();
  std::optional<power::Period> next_open();

  PowerTrace& trace_;
  TimeRange held_;
  IdleTransitionScan transitions_;
  power::ByProcessor<power::Transition> latest_;
  size_t past_range_ = 0;  // processors whose latest transition lies after the range
  bool is_reading_ = true;
  uint16_t next_open_cpu_ = 0;
};

// The entries that have no exit by the trace's end.
power::ByProcessor<power::Transition> last_idle_entries(PowerTrace& trace);

}  // namespace etwlens::storage
