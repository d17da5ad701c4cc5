#pragma once

#include <array>
#include <string_view>

#include "storage/queries/named_series.h"

namespace etwlens::storage {

// Adds each item of a scan to the total of its bucket. `values_of` gives a total's value for each of the names.
template <typename Total, typename Scan, size_t Count, typename ValuesOf>
std::vector<NamedSeries> series_of_totals(Scan& scan, const Buckets& buckets,
                                          const std::array<std::string_view, Count>& names, const ValuesOf& values_of) {
  std::vector<Total> totals(buckets.count());
  while (const auto* const item = scan.next()) {
    if (buckets.range().contains(item->ts)) totals[buckets.index_of(item->ts)].add(*item);
  }
  std::vector<NamedSeries> series(Count);
  for (size_t index = 0; index < Count; ++index) {
    series[index].name = names[index];
    series[index].values.reserve(totals.size());
    for (const Total& total : totals) series[index].values.emplace_back(static_cast<double>(values_of(total)[index]));
  }
  return series;
}

}  // namespace etwlens::storage
