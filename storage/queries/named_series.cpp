#include "storage/queries/named_series.h"

#include <fmt/core.h>

#include "decoder/base/error.h"

namespace etwlens::storage {

void SeriesBuilder::add(std::optional<uint16_t> cpu, size_t id, TimeRange span, double value) {
  span = span.within(buckets_.range());
  if (span.from == span.to) return;
  std::vector<Sum>& sums = sums_[{cpu, id}];
  if (sums.empty()) {
    if (sums_.size() * buckets_.count() > kMaxSeriesValues) {
      throw Error(ErrorCode::kTooLarge, fmt::format("The series would hold more than {} values.", kMaxSeriesValues),
                  "Ask for fewer buckets, or for one processor with `cpu`.");
    }
    sums.resize(buckets_.count());
  }
  buckets_.spread(span, [&](size_t bucket, Nanos time) {
    sums[bucket].weighted += value * static_cast<double>(time);
    if (scale_ == Scale::kMean) sums[bucket].time += time;
  });
}

void SeriesBuilder::append_to(std::vector<NamedSeries>& series,
                              const std::function<std::string(size_t id)>& name_of) const {
  for (const auto& [key, sums] : sums_) {
    NamedSeries& named = series.emplace_back(NamedSeries{key.first, name_of(key.second)});
    named.values.reserve(sums.size());
    for (size_t bucket = 0; bucket < sums.size(); ++bucket) named.values.push_back(value_of(sums[bucket], bucket));
  }
}

std::optional<double> SeriesBuilder::value_of(const Sum& sum, size_t bucket) const {
  if (scale_ == Scale::kTotal) return sum.weighted;
  const TimeRange span = buckets_.span(bucket);
  const Nanos time = scale_ == Scale::kMean ? sum.time : span.to - span.from;
  if (time == 0) return std::nullopt;
  return sum.weighted / static_cast<double>(time);
}

}  // namespace etwlens::storage
