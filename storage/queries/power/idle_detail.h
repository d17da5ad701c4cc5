#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "decoder/power/idle_records.h"
#include "decoder/power/mean.h"
#include "storage/queries/power/power_trace.h"

// How long processors slept, why no deeper, and how long they took to wake.
namespace etwlens::storage {

// Distinct states, or reasons of one state, in one answer. Real machines have a few dozen.
constexpr size_t kMaxIdleDetailRows = 4096;

// The whole periods in one idle state.
struct IdleStateTimes {
  uint64_t periods = 0;
  uint64_t failed = 0;
  Nanos total = 0;
  Nanos longest = 0;
  std::vector<uint64_t> periods_by_bucket;  // one more than there are limits

  // Of the periods for which Windows expected an end.
  uint64_t forecasts = 0;
  uint64_t woke_early = 0;  // within half the time expected
  power::Mean expected;
  power::Mean actual;
};

// Of the idle periods that began in the range.
struct IdleTimes {
  std::vector<Nanos> bucket_limits;
  bool has_own_limits = false;
  std::map<power::CState, IdleStateTimes> states;
  uint64_t incomplete = 0;  // periods without a known end
  std::map<uint8_t, uint64_t> by_expected_wake_reason;
  std::array<uint64_t, power::kPropertyNames.size()> by_property{};
};

IdleTimes measure_idle_times(PowerTrace& trace);

// The kernel's veto reasons in words, and a platform's own as its rundown names them.
class IdleVetoNames {
 public:
  explicit IdleVetoNames(PowerTrace& trace);

  std::string text_of(uint32_t reason) const;

 private:
  std::map<uint64_t, std::string> names_;
};

struct IdleVetoCount {
  uint32_t code = 0;
  std::string reason;
  uint64_t count = 0;
};

struct IdleSelectionCount {
  power::Selection selection;  // without vetoes
  uint64_t count = 0;
  std::vector<IdleVetoCount> vetoes;  // the commonest first
};

// The processors' states, then the platform's.
std::vector<IdleSelectionCount> count_idle_selections(PowerTrace& trace);

struct ExitLatencies {
  uint32_t platform_state = 0;
  power::CState processor_state = 0;
  uint64_t samples = 0;
  uint64_t invalid = 0;
  power::Mean return_ns;
  power::Mean total_ns;
  Nanos longest_return = 0;
  Nanos longest_total = 0;
};

std::vector<ExitLatencies> measure_exit_latencies(PowerTrace& trace);

}  // namespace etwlens::storage
