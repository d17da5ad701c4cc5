#pragma once

#include <optional>
#include <string>

#include "decoder/events/event.h"

namespace etwlens::cpu {

// The profile source of samples that are taken by time. The others are hardware counters.
constexpr uint32_t kTimerSource = 0;

struct Sample {
  uint64_t address = 0;
  uint32_t source = kTimerSource;
  // Counter samples do not tell these.
  bool in_dpc = false;
  bool in_isr = false;
};

// How often a source is sampled, from this event on.
struct SampleInterval {
  uint32_t source = kTimerSource;
  uint32_t interval = 0;  // for the timer in units of 100 ns, else in what the counter counts
  std::string name;       // empty in older versions
};

bool is_timer_sample(const EventType& type);
bool is_counter_sample(const EventType& type);
bool is_sample_interval(const EventType& type);

// Both give nothing if the payload is cut short.
std::optional<Sample> read_sample(const Event& event);
std::optional<SampleInterval> read_sample_interval(const Event& event);

}  // namespace etwlens::cpu
