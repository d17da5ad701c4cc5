#pragma once

#include <array>
#include <vector>

#include "storage/queries/interrupts/interrupt_scan.h"
#include "storage/queries/named_series.h"

// Where the time in DPCs and ISRs went.
namespace etwlens::storage {

// Further routines are counted under their module alone.
constexpr size_t kMaxInterruptRoutines = 65'536;

enum class InterruptGrouping : uint8_t { kModule, kRoutine, kCpu, kKind };

// The runs of one kind that have a module, a routine or a processor in common.
struct InterruptTotal {
  bool has_one_routine = false;
  uint64_t count = 0;
  Nanos total = 0;
  uint64_t over_limit = 0;  // longer than interrupts::advised_limit()
  uint64_t unclaimed = 0;
  Nanos last_end = 0;
  StoredInterrupt longest;
};

struct InterruptTotals {
  std::array<uint64_t, 2> count_by_kind{};
  std::array<Nanos, 2> time_by_kind{};
  std::vector<InterruptTotal> groups;  // the most time first
};

InterruptTotals total_interrupts(InterruptScan& scan, InterruptGrouping grouping);

// The longest first.
std::vector<StoredInterrupt> longest_interrupts(InterruptScan& scan, size_t count);

// The nanoseconds spent in each bucket. The grouping is not kRoutine.
std::vector<NamedSeries> interrupts_over_time(InterruptScan& scan, InterruptGrouping grouping, const Buckets& buckets);

}  // namespace etwlens::storage
