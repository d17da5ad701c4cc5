#pragma once

#include <span>
#include <vector>

#include "storage/queries/named_series.h"
#include "storage/queries/overview/question.h"
#include "storage/queries/power/power_trace.h"

namespace etwlens::storage {

// One graph: a few series that belong together.
struct PowerMetric {
  std::string_view name;
  const Question* question;
  std::vector<NamedSeries> (*series)(PowerTrace& trace, const Buckets& buckets);
};

std::span<const PowerMetric> power_metrics();

}  // namespace etwlens::storage
