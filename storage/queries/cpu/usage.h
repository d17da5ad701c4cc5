#pragma once

#include <map>
#include <vector>

#include "decoder/base/buckets.h"
#include "storage/queries/cpu/scheduling.h"

namespace etwlens::storage {

enum class UsageEvidence : uint8_t {
  kSamples,   // each stands for one period of the timer
  kSwitches,  // exact
};

// Processor time outside the idle threads, by bucket.
struct CpuUsage {
  struct Series {
    ScheduleKey key;
    uint64_t total = 0;
    std::map<size_t, uint64_t> busy;  // only the buckets that have some

    uint64_t in(size_t bucket) const;
  };

  uint64_t total() const;

  std::vector<uint64_t> busy;
  std::vector<Series> series;  // the busiest first
  SchedulerFlaws flaws;
};

// The buckets' range takes the place of the filter's. Samples are counted from the chunks' summaries where a chunk lies
// within one bucket, unless processors must be told apart.
CpuUsage cpu_usage(TraceReader& reader, const EventFilter& filter, const Buckets& buckets, UsageEvidence evidence,
                   ScheduleGroup group);

}  // namespace etwlens::storage
