#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

namespace etwlens {

// Nanoseconds since a trace's start: the API's `ts`.
using Nanos = int64_t;

// Times are clamped to this (146 years), so that the difference of any two fits.
constexpr Nanos kMaxNanos = std::numeric_limits<Nanos>::max() / 2;
constexpr Nanos kNanosPerSecond = 1'000'000'000;

// Half-open.
struct TimeRange {
  Nanos from = std::numeric_limits<Nanos>::min();
  Nanos to = std::numeric_limits<Nanos>::max();

  bool contains(Nanos ts) const { return from <= ts && ts < to; }
  // The part that lies in `outer`. If there is none, an empty range at the nearer edge.
  TimeRange within(TimeRange outer) const;
  friend bool operator==(const TimeRange&, const TimeRange&) = default;
};

// 100 ns units since 1601, UTC.
struct FileTime {
  int64_t ticks = 0;

  static FileTime now();
  // RFC 3339. A space may stand for the T, and for the + that a URL turned into one.
  static std::optional<FileTime> parse(std::string_view text);

  // Whether it lies in the years 1601 to 9999. The functions below clamp to those.
  bool is_valid() const;
  FileTime plus(Nanos span) const;
  Nanos since(FileTime earlier) const;
  // RFC 3339 in UTC with seven decimals.
  std::string to_string() const;

  friend auto operator<=>(const FileTime&, const FileTime&) = default;
};

// A decimal number and a unit (ns, us, ms, s, m, h, d), such as "1900ms", "1.5s" or "-5m".
std::optional<Nanos> parse_span(std::string_view text);

// Turns a logger's raw time stamps into the trace's time.
struct Clock {
  static constexpr int64_t kMaxFrequency = 9'000'000'000;  // keeps remainder * 10^9 within 64 bits

  int64_t frequency = 10'000'000;  // ticks a second, from 1 to kMaxFrequency
  int64_t origin_raw = 0;
  Nanos origin = 0;  // the trace's time at origin_raw

  Nanos to_nanos(int64_t raw) const;
  friend bool operator==(const Clock&, const Clock&) = default;
};

}  // namespace etwlens
