#pragma once

#include <vector>

#include "service/demo/story.h"

namespace etwlens::demo {

// A time in which a processor ran the idle thread, in raw time.
struct Sleep {
  uint16_t cpu = 0;
  int64_t from = 0;
  int64_t to = 0;
};

// From the context switches of cpu_events(), so that the chapters agree.
std::vector<Sleep> sleeps();

// A processor leaves its idle state this long before it switches to a thread. Interrupts run in between.
constexpr int64_t kWakeLead = 2'000;

Events power_events(const std::vector<Sleep>& all_sleeps);
Events interrupt_events(const std::vector<Sleep>& all_sleeps);

}  // namespace etwlens::demo
