#include <random>

#include <doctest/doctest.h>

#include "decoder/base/buckets.h"
#include "decoder/base/units.h"

namespace etwlens {

TEST_CASE("figures come in the unit that people would use") {
  CHECK(readable_duration(950) == "950 ns");
  CHECK(readable_duration(12'540'000) == "12.5 ms");
  CHECK(readable_duration(999'900'000) == "1.00 s");
  CHECK(readable_duration(-840 * kNanosPerSecond) == "-14.0 min");
  CHECK(readable_bytes(1) == "1 byte");
  CHECK(readable_bytes(1536) == "1.50 KB");
  CHECK(readable_bytes(int64_t{480} << 20) == "480 MB");
}

TEST_CASE("buckets tile their range, and spreading an interval keeps its length") {
  CHECK(Buckets({5, 5}, 10).count() == 0);
  std::mt19937 random(7);
  for (int round = 0; round < 200; ++round) {
    const Nanos from = static_cast<Nanos>(random() % 1000) - 500;
    const TimeRange range = {from, from + 1 + static_cast<Nanos>(random() % 1000)};
    const size_t wanted = 1 + random() % 50;
    const Buckets buckets(range, wanted);
    REQUIRE(buckets.count() <= wanted);
    CHECK(buckets.span(buckets.count() - 1).to == range.to);
    CHECK(buckets.index_of(range.to - 1) == buckets.count() - 1);

    const TimeRange interval = {static_cast<Nanos>(random() % 2000) - 1000, static_cast<Nanos>(random() % 2000)};
    Nanos spread = 0;
    buckets.spread(interval, [&](size_t index, Nanos part) {
      CHECK(part <= buckets.span(index).to - buckets.span(index).from);
      spread += part;
    });
    CHECK(spread == std::max<Nanos>(0, std::min(interval.to, range.to) - std::max(interval.from, range.from)));
  }
}

}  // namespace etwlens
