#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "decoder/base/time.h"
#include "decoder/cpu/context_switch.h"
#include "decoder/events/event.h"

// The kernel logger's records of idling. Each reader gives nothing for a version or a length that it does not know.
namespace etwlens::power {

// 0 is C0, which is running, and 1 is C1. Records count from 0 for C1.
using CState = uint8_t;
constexpr CState kRunning = 0;
constexpr CState kDeepestCState = 32;
constexpr CState kSomeIdleState = 33;  // idle, at a depth that was not recorded
constexpr CState kUnknownState = 34;
constexpr size_t kStateCount = 35;

constexpr bool is_idle(CState state) {
  return state != kRunning && state != kUnknownState;
}

std::optional<CState> c_state_of(uint64_t recorded);
// "C2", "idle" or "unknown".
std::string state_name(CState state);

// What Windows expected when it let a processor sleep.
struct Forecast {
  std::optional<Nanos> duration;  // none if it saw no end
  uint16_t properties = 0;
  uint8_t wake_reason = 0;  // no public source says what the numbers mean
};

// By bit of Forecast::properties.
constexpr auto kPropertyNames = std::to_array<std::string_view>(
    {"interrupt_expected", "resiliency_retry", "idle_resiliency", "clock_owner", "platform_idle", "others_locked",
     "uninterruptible_possible", "platform_idle_possible", "forced_idle", "measuring_exit_latency", "woke_another",
     "signalled_clock_owner", "platform_hint", "duration_expiry"});

// What a processor did before and after one moment.
struct Transition {
  Nanos ts = 0;
  uint16_t cpu = 0;
  CState before = kRunning;
  CState after = kRunning;
  bool follows_gap = false;  // events of this processor are missing before it
  bool failed = false;       // an exit from a state that was never reached
  std::optional<Forecast> forecast;

  bool is_wake() const { return is_idle(before) && !is_idle(after); }
};

bool is_transition(const EventType& type);
std::optional<Transition> read_transition(const Event& event, Nanos ts);
// The idle thread's time stands in for idle states. Only the switch that ends it tells how deep the sleep was.
Transition transition_of(const cpu::ContextSwitch& change);

// The choice of an idle state, for one processor or for the whole platform.
struct Selection {
  bool is_platform = false;
  uint32_t state = 0;            // as recorded
  std::vector<uint32_t> vetoes;  // why deeper states were refused

  std::string_view scope() const { return is_platform ? "platform" : "processor"; }
  // "C2" for a processor. A platform's states have only numbers.
  std::string state_text() const;
};

bool is_selection(const EventType& type);
std::optional<Selection> read_selection(const Event& event);
// In words, or in hex if the platform defines it.
std::string veto_text(uint32_t reason);

// How long leaving a platform idle state took.
struct ExitLatency {
  uint32_t platform_state = 0;
  CState processor_state = kUnknownState;
  bool is_measured = false;  // if not, both times are 0
  Nanos return_ns = 0;
  Nanos total_ns = 0;
};

std::optional<ExitLatency> read_exit_latency(const Event& event);

// The rising limits between Windows' buckets of idle time.
std::optional<std::vector<Nanos>> read_bucket_limits(const Event& event);
// For a trace without them.
std::vector<Nanos> usual_bucket_limits();

}  // namespace etwlens::power
