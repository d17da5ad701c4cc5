#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "decoder/base/buckets.h"

namespace etwlens::storage {

// Over all the series of one builder.
constexpr size_t kMaxSeriesValues = 1'000'000;

struct NamedSeries {
  std::optional<uint16_t> cpu;  // none if it is about more than one
  std::string name;
  std::vector<std::optional<double>> values;  // by bucket
};

// Spreads values that hold for a time over the buckets of any number of series.
class SeriesBuilder {
 public:
  enum class Scale : uint8_t {
    kMean,    // over the time that has a value, and nothing without any
    kOfSpan,  // over the whole bucket, so that time without a value counts as 0
    kTotal,   // the value times the nanoseconds
  };

  SeriesBuilder(const Buckets& buckets, Scale scale) : buckets_(buckets), scale_(scale) {}

  // `id` is the caller's own. Throws kTooLarge past kMaxSeriesValues.
  void add(std::optional<uint16_t> cpu, size_t id, TimeRange span, double value);
  // By processor, then by id.
  void append_to(std::vector<NamedSeries>& series, const std::function<std::string(size_t id)>& name_of) const;

 private:
  struct Sum {
    double weighted = 0;
    Nanos time = 0;
  };

  std::optional<double> value_of(const Sum& sum, size_t bucket) const;

  Buckets buckets_;
  Scale scale_;
  std::map<std::pair<std::optional<uint16_t>, size_t>, std::vector<Sum>> sums_;
};

}  // namespace etwlens::storage
