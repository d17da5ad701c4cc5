#pragma once

#include <optional>

#include "decoder/cpu/sample.h"
#include "storage/queries/cpu/profile_builder.h"
#include "storage/queries/cpu/scheduler_scans.h"

namespace etwlens::storage {

// What a profile weighs stacks by.
enum class CpuMeasure : uint8_t {
  kSamples,
  kWait,         // the time that threads waited, where they waited
  kReady,        // the time that they were ready but did not run, where they were
  kWake,         // the time that they waited, at the stacks of the threads that woke them
  kSystemCalls,  // calls, where they were made
};

struct CpuQuery {
  CpuMeasure measure = CpuMeasure::kSamples;
  EventFilter filter;  // with kWake, it chooses the threads that were woken
  std::optional<TimeRange> baseline;
  uint32_t source = cpu::kTimerSource;  // of samples
  bool with_idle = false;               // samples
  std::optional<uint8_t> wait_reason;

  // What makes an amount of the baseline comparable, where the two ranges differ in length.
  double baseline_scale() const;
};

// About the query's range, not its baseline.
struct CpuCounts {
  uint64_t events = 0;  // idle samples included
  uint64_t idle = 0;    // samples of the idle thread outside DPCs and interrupts
  uint64_t without_stack = 0;
  uint64_t incomplete_stacks = 0;
  SchedulerFlaws flaws;
};

// Without frames, a stack holds only its wait reason and its thread, and no stack record is read.
enum class CpuFrames : uint8_t { kWithout, kWith };

CpuProfile load_cpu_profile(TraceReader& reader, const CpuQuery& query, CpuFrames frames, CpuCounts& counts);

}  // namespace etwlens::storage
