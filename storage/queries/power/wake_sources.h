#pragma once

#include <string>
#include <vector>

#include "decoder/power/mean.h"
#include "decoder/power/wakes.h"
#include "storage/queries/power/power_trace.h"

namespace etwlens::storage {

// Further routines and threads are counted under their cause alone.
constexpr size_t kMaxWakeSources = 65'536;

// A routine or a thread that processors woke for, or all the wakes of a cause that names neither.
struct WakeSource {
  power::WakeCause cause = power::WakeCause::kUnexplained;
  std::optional<uint64_t> routine;
  const Module* module = nullptr;
  uint32_t tid = kNoId;
  const Process* process = nullptr;
  uint64_t wakes = 0;
  power::Mean slept;
};

struct WakeSources {
  uint64_t wakes = 0;
  std::vector<WakeSource> sources;  // the commonest first
};

WakeSources find_wake_sources(PowerTrace& trace);

}  // namespace etwlens::storage
