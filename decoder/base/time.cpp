#include "decoder/base/time.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include "decoder/base/text.h"

namespace etwlens {
namespace {

constexpr int64_t kNanosPerTick = 100;
constexpr int64_t kTicksPerSecond = 10'000'000;
constexpr int64_t kSecondsPerDay = 86'400;
constexpr int64_t kDaysFrom1601To1970 = 134'774;
constexpr int64_t kLastTick = 2'650'467'743'999'999'999;  // the end of the year 9999

int64_t valid_ticks(int64_t ticks) {
  return std::clamp<int64_t>(ticks, 0, kLastTick);
}

std::string padded(int64_t value, size_t width) {
  const std::string digits = std::to_string(value);
  return std::string(width - digits.size(), '0') + digits;
}

size_t leading_digits(std::string_view text) {
  return std::min(text.find_first_not_of("0123456789"), text.size());
}

// Whether the text starts like the pattern, in which 9 stands for a digit and ? for anything.
bool starts_like(std::string_view text, std::string_view pattern) {
  return text.size() >= pattern.size() &&
         std::equal(pattern.begin(), pattern.end(), text.begin(), [](char wanted, char got) {
           return wanted == '9' ? got >= '0' && got <= '9' : wanted == '?' || wanted == got;
         });
}

int digits_at(std::string_view text, size_t offset, size_t count) {
  return static_cast<int>(parse_unsigned(text.substr(offset, count)).value_or(0));
}

// Removes ".123" from the front, and gives that share of `unit`.
int64_t take_fraction(std::string_view& text, int64_t unit) {
  if (!starts_like(text, ".9")) return 0;
  const std::string_view digits = text.substr(1, leading_digits(text.substr(1)));
  text.remove_prefix(1 + digits.size());
  int64_t share = 0;
  for (size_t place = digits.size(); place-- > 0;) share = (share + (digits[place] - '0') * unit) / 10;
  return share;
}

std::optional<int64_t> parse_zone_seconds(std::string_view zone) {
  if (zone == "Z" || zone == "z") return 0;
  if (zone.size() != 6 || !starts_like(zone, "?99:99") || zone.find_first_of("+- ") != 0) return std::nullopt;
  const int hours = digits_at(zone, 1, 2);
  const int minutes = digits_at(zone, 4, 2);
  if (hours > 23 || minutes > 59) return std::nullopt;
  return (zone[0] == '-' ? -60 : 60) * (hours * 60 + minutes);
}

}  // namespace

TimeRange TimeRange::within(TimeRange outer) const {
  const Nanos start = std::min(std::max(from, outer.from), outer.to);
  return {start, std::max(start, std::min(to, outer.to))};
}

FileTime FileTime::now() {
  const std::chrono::nanoseconds since_1970 = std::chrono::system_clock::now().time_since_epoch();
  return {kDaysFrom1601To1970 * kSecondsPerDay * kTicksPerSecond + since_1970.count() / kNanosPerTick};
}

std::optional<FileTime> FileTime::parse(std::string_view text) {
  if (!starts_like(text, "9999-99-99?99:99:99") || text.find_first_of("Tt ") != 10) return std::nullopt;
  const std::chrono::year_month_day date =
      std::chrono::year(digits_at(text, 0, 4)) / digits_at(text, 5, 2) / digits_at(text, 8, 2);
  const int64_t hour = digits_at(text, 11, 2);
  const int64_t minute = digits_at(text, 14, 2);
  const int64_t second = digits_at(text, 17, 2);
  text.remove_prefix(19);
  const int64_t fraction = take_fraction(text, kTicksPerSecond);
  const std::optional<int64_t> zone = parse_zone_seconds(text);
  if (!date.ok() || hour > 23 || minute > 59 || second > 60 || !zone) return std::nullopt;
  const int64_t days = std::chrono::sys_days(date).time_since_epoch().count() + kDaysFrom1601To1970;
  const FileTime time{(days * kSecondsPerDay + hour * 3600 + minute * 60 + second - *zone) * kTicksPerSecond +
                      fraction};
  return time.is_valid() ? std::optional(time) : std::nullopt;
}

bool FileTime::is_valid() const {
  return ticks == valid_ticks(ticks);
}

FileTime FileTime::plus(Nanos span) const {
  const int64_t rounded_down = span / kNanosPerTick - (span % kNanosPerTick < 0 ? 1 : 0);
  return {valid_ticks(valid_ticks(ticks) + rounded_down)};
}

Nanos FileTime::since(FileTime earlier) const {
  constexpr int64_t kMaxTicks = kMaxNanos / kNanosPerTick;
  return std::clamp(valid_ticks(ticks) - valid_ticks(earlier.ticks), -kMaxTicks, kMaxTicks) * kNanosPerTick;
}

std::string FileTime::to_string() const {
  const int64_t seconds = valid_ticks(ticks) / kTicksPerSecond;
  const int64_t of_day = seconds % kSecondsPerDay;
  const std::chrono::year_month_day date(
      std::chrono::sys_days(std::chrono::days(seconds / kSecondsPerDay - kDaysFrom1601To1970)));
  return padded(static_cast<int>(date.year()), 4) + '-' + padded(static_cast<unsigned>(date.month()), 2) + '-' +
         padded(static_cast<unsigned>(date.day()), 2) + 'T' + padded(of_day / 3600, 2) + ':' +
         padded(of_day / 60 % 60, 2) + ':' + padded(of_day % 60, 2) + '.' +
         padded(valid_ticks(ticks) % kTicksPerSecond, 7) + 'Z';
}

std::optional<Nanos> parse_span(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, Nanos>, 8> kUnits = {{{"ns", 1},
                                                                         {"us", 1'000},
                                                                         {"\xC2\xB5s", 1'000},
                                                                         {"ms", 1'000'000},
                                                                         {"s", kNanosPerSecond},
                                                                         {"m", 60 * kNanosPerSecond},
                                                                         {"h", 3600 * kNanosPerSecond},
                                                                         {"d", kSecondsPerDay * kNanosPerSecond}}};
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  const std::optional<uint64_t> whole = parse_unsigned(text.substr(0, leading_digits(text)));
  if (!whole) return std::nullopt;
  text.remove_prefix(leading_digits(text));
  for (const auto& [name, unit] : kUnits) {
    std::string_view rest = text;
    const Nanos fraction = take_fraction(rest, unit);
    if (trim(rest) != name || *whole >= static_cast<uint64_t>(kMaxNanos / unit)) continue;
    const Nanos span = static_cast<Nanos>(*whole) * unit + fraction;
    return negative ? -span : span;
  }
  return std::nullopt;
}

Nanos Clock::to_nanos(int64_t raw) const {
  // Wrapping is harmless here: only a damaged stamp lies 2^63 ticks from the origin.
  const auto ticks = static_cast<int64_t>(static_cast<uint64_t>(raw) - static_cast<uint64_t>(origin_raw));
  constexpr int64_t kMaxSeconds = kMaxNanos / kNanosPerSecond - 1;
  const auto span_at = [&](int64_t rate) {
    return std::clamp(ticks / rate, -kMaxSeconds, kMaxSeconds) * kNanosPerSecond +
           ticks % rate * kNanosPerSecond / rate;
  };
  // Each event that is read comes here, and dividing by a constant is several times faster.
  constexpr int64_t kUsualFrequency = Clock().frequency;
  const Nanos span = frequency == kUsualFrequency ? span_at(kUsualFrequency) : span_at(frequency);
  return std::clamp(std::clamp(origin, -kMaxNanos, kMaxNanos) + span, -kMaxNanos, kMaxNanos);
}

}  // namespace etwlens
