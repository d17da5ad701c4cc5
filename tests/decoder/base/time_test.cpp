#include "decoder/base/time.h"

#include <random>

#include <doctest/doctest.h>

namespace etwlens {

TEST_CASE("a FILETIME prints as RFC 3339 and parses back") {
  CHECK(FileTime{0}.to_string() == "1601-01-01T00:00:00.0000000Z");
  CHECK(FileTime{116'444'736'000'000'001}.to_string() == "1970-01-01T00:00:00.0000001Z");
  std::mt19937_64 random(1);
  for (int round = 0; round < 2000; ++round) {
    const FileTime time{static_cast<int64_t>(random() % 2'650'467'744'000'000'000)};
    REQUIRE(FileTime::parse(time.to_string()) == time);
  }
}

TEST_CASE("a FILETIME outside the calendar is clamped") {
  CHECK(FileTime{-5}.to_string() == "1601-01-01T00:00:00.0000000Z");
  CHECK(FileTime{INT64_MAX}.plus(kMaxNanos).to_string() == "9999-12-31T23:59:59.9999999Z");
  CHECK_FALSE(FileTime{INT64_MAX}.is_valid());
}

TEST_CASE("RFC 3339 times are read with their zone") {
  const auto noon = FileTime::parse("2024-02-29T12:00:00.5Z");
  REQUIRE(noon.has_value());
  CHECK(FileTime::parse("2024-02-29T14:00:00.500+02:00") == noon);
  CHECK(FileTime::parse("2024-02-29 14:00:00.5 02:00") == noon);
  CHECK(FileTime::parse("2024-02-29T06:30:00.50000000001-05:30") == noon);
  for (const char* bad : {"2023-02-29T12:00:00Z", "2024-02-29T12:00:00", "2024-02-29", "2024-02-29T24:00:00Z", ""}) {
    CHECK_FALSE(FileTime::parse(bad).has_value());
  }
}

TEST_CASE("spans need a unit and are exact") {
  CHECK(parse_span("1900ms") == 1'900'000'000);
  CHECK(parse_span("1.000000001s") == 1'000'000'001);
  CHECK(parse_span("-5m") == -300 * kNanosPerSecond);
  CHECK(parse_span("0.1d") == 8640 * kNanosPerSecond);
  for (const char* bad : {"5", "s", "1,5s", "1.s", "soonish", "99999999999d", "--1s"}) {
    CHECK_FALSE(parse_span(bad).has_value());
  }
}

TEST_CASE("a clock stays exact over long recordings and survives damaged stamps") {
  const Clock clock{.frequency = 3'579'545, .origin_raw = 1000, .origin = 7};
  constexpr int64_t kYear = int64_t{365} * 86'400;
  CHECK(clock.to_nanos(1000 + kYear * 3'579'545 + 1) == 7 + kYear * kNanosPerSecond + 279);
  CHECK(clock.to_nanos(1000 - 3'579'545) == 7 - kNanosPerSecond);
  CHECK(clock.to_nanos(INT64_MAX) <= kMaxNanos);
  CHECK(clock.to_nanos(INT64_MIN + 5000) >= -kMaxNanos);
}

}  // namespace etwlens
