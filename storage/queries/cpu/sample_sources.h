#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "decoder/cpu/sample.h"
#include "storage/trace/trace_reader.h"

namespace etwlens::storage {

// A timer or a counter sample.
bool is_cpu_sample(const TypeInfo& type);
bool is_cpu_timer_sample(const TypeInfo& type);

// The time that one timer sample stands for.
class SamplePeriods {
 public:
  // Windows' default, for a trace that does not tell.
  static constexpr Nanos kUsualPeriod = 1'000'000;

  explicit SamplePeriods(TraceReader& reader);

  bool are_recorded() const { return !changes_.empty(); }
  Nanos at(Nanos ts) const;

 private:
  std::vector<std::pair<Nanos, Nanos>> changes_;  // when, and to what
};

// The timer or a hardware counter.
struct SampleSource {
  uint32_t source = cpu::kTimerSource;
  std::string name;       // its number, if the trace does not name it
  uint32_t interval = 0;  // the latest; 0 if unknown
  uint64_t samples = 0;
};

// Those that the trace names or has samples of, by number, with their samples in the range.
std::vector<SampleSource> sample_sources(TraceReader& reader, TimeRange range);
// By name in any case, or by number. Throws kNotFound.
uint32_t find_sample_source(TraceReader& reader, std::string_view name);

}  // namespace etwlens::storage
