#pragma once

#include <string>
#include <vector>

#include "storage/trace/event_filter.h"
#include "storage/trace/trace_reader.h"

// Counts come from the chunks' summaries wherever those decide them.
namespace etwlens::storage {

struct NameCount {
  std::string provider;
  std::string provider_name;
  std::string name;
  uint64_t count = 0;
};

// By provider and name, the commonest first.
std::vector<NameCount> count_by_name(TraceReader& reader, const EventFilter& filter);

struct Timeline {
  Nanos from = 0;
  Nanos bucket_ns = 1;
  std::vector<uint64_t> counts;
};

// Splits the part of the filter's range that the trace spans into at most `buckets` equal spans.
Timeline count_over_time(TraceReader& reader, EventFilter filter, size_t buckets);

}  // namespace etwlens::storage
