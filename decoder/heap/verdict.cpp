#include "decoder/heap/verdict.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>
#include <span>

namespace etwlens::heap {
namespace {

constexpr double kSigmas = 3;
constexpr double kLoadSwing = 0.5;  // how far changing load moves the count of chance survivors
constexpr double kStallShare = 0.25;
constexpr double kStallSlack = 2;        // blocks: small counts are uneven
constexpr double kLastingShare = 0.4;    // of a trend, that must last to the end
constexpr double kLateSlopeShare = 0.3;  // of a trend, that the second half must show
constexpr int64_t kTenth = 10;
constexpr size_t kMinSteadySnapshots = 5;
constexpr ptrdiff_t kMinFloorSteps = 3;
constexpr int64_t kMaxBufferBlocks = 4;  // more must grow by a tenth to count

enum class Trend : uint8_t { kUnclear, kGain, kStall };

// The blocks that appeared in one snapshot and lasted to the end. Where nothing leaks, as many of that age are freed at
// each step as arrive, whether they are long-lived or only look so because addresses are reused.
struct Cohort {
  double gain() const { return static_cast<double>(kept.blocks) - freed; }

  Usage kept;
  double freed = 0;  // blocks at least as old, in an average step
  double doubt = 0;  // the gain that chance could give
  Trend trend = Trend::kUnclear;
};

int64_t freed_from_age(const History& history, size_t age) {
  return std::accumulate(history.freed_by_age.begin() + static_cast<ptrdiff_t>(age), history.freed_by_age.end(),
                         int64_t{0});
}

// One for each snapshot but the first. The last was seen only once, so it can show a stall but cannot prove a leak.
std::vector<Cohort> cohorts_of(const History& history) {
  const size_t count = history.series.size();
  const auto freed_in_a_step = [&](size_t age) {
    return age == 0 ? 0 : static_cast<double>(freed_from_age(history, age)) / static_cast<double>(count - age);
  };
  std::vector<Cohort> cohorts;
  for (size_t age = count - 1; age > 0; --age) {
    Cohort& cohort = cohorts.emplace_back(Cohort{history.survivors[count - age], freed_in_a_step(age)});
    // That few of this age went says little if slightly younger ones did. Those seen once never looked like survivors.
    const double younger = freed_in_a_step(age - 1);
    cohort.doubt = kLoadSwing * (age > 2 ? std::max(younger, cohort.freed) : cohort.freed) +
                   kSigmas * std::sqrt(cohort.freed + std::min(1.0, younger));
    if (cohort.gain() > cohort.doubt && (age > 1 || cohort.freed == 0)) cohort.trend = Trend::kGain;
  }
  return cohorts;
}

// The one with the median gain, leaving out the last.
std::optional<Cohort> usual_gain(std::vector<Cohort> cohorts) {
  cohorts.pop_back();
  std::erase_if(cohorts, [](const Cohort& cohort) { return cohort.trend != Trend::kGain; });
  if (cohorts.empty()) return std::nullopt;
  std::ranges::sort(cohorts, {}, &Cohort::gain);
  return cohorts[(cohorts.size() - 1) / 2];
}

// The most blocks that can have leaked in the last step, given how far the stack's count has been seen to fall.
double room_in_last_step(const std::vector<Usage>& series) {
  int64_t rise = 0;
  int64_t deepest_fall = 0;
  for (size_t index = 1; index < series.size(); ++index) {
    rise = series[index].blocks - series[index - 1].blocks;
    deepest_fall = std::max(deepest_fall, -rise);
  }
  return static_cast<double>(rise) + kSigmas * static_cast<double>(deepest_fall);
}

void mark_stalls(std::vector<Cohort>& cohorts, const Cohort& usual, const std::vector<Usage>& series) {
  const double least = std::max(1.0, usual.gain() * kStallShare - kStallSlack);
  for (Cohort& cohort : cohorts) {
    const double room = &cohort == &cohorts.back() ? room_in_last_step(series) : cohort.gain() + cohort.doubt;
    if (std::min(room, static_cast<double>(cohort.kept.blocks)) < least) cohort.trend = Trend::kStall;
  }
}

// A leak may start late or come in bursts. A pause at the end that is longer than any before it is its end.
bool are_only_pauses(const std::vector<Cohort>& cohorts) {
  size_t gains = 0;
  size_t stalls = 0;
  size_t pause = 0;
  size_t longest_pause = 0;
  for (const Cohort& cohort : cohorts) {
    if (cohort.trend == Trend::kGain) {
      ++gains;
      longest_pause = std::max(longest_pause, pause);
      pause = 0;
    } else if (cohort.trend == Trend::kStall && gains > 0) {
      ++stalls;
      ++pause;
    }
  }
  return gains >= 3 && gains > stalls + 1 && pause <= longest_pause;
}

bool survivors_last(const History& history) {
  int64_t lasting = 0;
  for (size_t index = 1; index + 1 < history.survivors.size(); ++index) lasting += history.survivors[index].blocks;
  return history.freed_survivors() * (kTenth - 1) <= lasting;
}

bool keep_coming(const std::vector<Cohort>& cohorts, const History& history) {
  const bool has_stalled = std::ranges::count(cohorts, Trend::kStall, &Cohort::trend) > 0;
  if (survivors_last(history)) return !has_stalled || are_only_pauses(cohorts);
  // The oldest cohorts hold the fewest chance survivors, so a leak shows there if anywhere.
  return !has_stalled && cohorts.size() > 2 && cohorts[0].trend == Trend::kGain && cohorts[1].trend == Trend::kGain;
}

double bytes_gained(const Cohort& cohort) {
  return cohort.gain() * static_cast<double>(cohort.kept.bytes) / static_cast<double>(cohort.kept.blocks);
}

// Where churn hides a cohort's gain, it is taken to be the usual one.
int64_t estimate_leak(const std::vector<Cohort>& cohorts, const Cohort& usual, const History& history) {
  double bytes = 0;
  for (const Cohort& cohort : cohorts) {
    if (cohort.freed == 0) {
      bytes += static_cast<double>(cohort.kept.bytes);
    } else if (cohort.trend != Trend::kStall) {
      bytes += bytes_gained(cohort.trend == Trend::kGain ? cohort : usual);
    }
  }
  const int64_t live = history.series.back().bytes;
  return bytes < static_cast<double>(live) ? std::llround(bytes) : live;
}

std::optional<int64_t> leak_by_survivors(const History& history) {
  if (!history.follows_blocks()) return std::nullopt;
  std::vector<Cohort> cohorts = cohorts_of(history);
  const std::optional<Cohort> usual = usual_gain(cohorts);
  if (!usual) return std::nullopt;
  mark_stalls(cohorts, *usual, history.series);
  if (!keep_coming(cohorts, history)) return std::nullopt;
  return estimate_leak(cohorts, *usual, history);
}

// Load that swings over the same addresses leaves survivors only at its lows, and frees them only as it falls. A leak
// beneath it shows as a floor: every step leaves some, and most leave about the same.
std::optional<int64_t> leak_by_floor(const History& history) {
  if (!history.follows_blocks() || history.series.size() < kMinSteadySnapshots) return std::nullopt;
  const std::span<const Usage> steps = std::span(history.survivors).subspan(1);
  const Usage floor = std::ranges::min(steps, {}, &Usage::blocks);
  const auto near_floor =
      std::ranges::count_if(steps, [&floor](const Usage& step) { return 2 * step.blocks <= 3 * floor.blocks; });
  const bool is_floor = floor.blocks > 0 && near_floor >= kMinFloorSteps && 2 * near_floor >= std::ssize(steps) &&
                        history.least_freed_survivors <= floor.blocks / kTenth &&
                        room_in_last_step(history.series) >= static_cast<double>(floor.blocks);
  if (!is_floor) return std::nullopt;
  int64_t bytes = 0;
  for (const Usage& step : steps) bytes += std::min(step.bytes, floor.bytes);
  return bytes;
}

// Finds a leak whose survivors drown in reused addresses, and is all that there is to go by without blocks.
bool rises_steadily(const History& history) {
  const std::vector<Usage>& series = history.series;
  const bool has_blocks = history.follows_blocks();
  if (has_blocks && series.size() < kMinSteadySnapshots) return false;
  const auto steps = static_cast<int64_t>(series.size() - 1);
  const Usage growth = series.back() - series.front();
  const int64_t least_rise = (growth.blocks + 2 * steps - 1) / (2 * steps);  // half of the mean, rounded up
  for (size_t index = 1; index < series.size(); ++index) {
    const int64_t rise = series[index].blocks - series[index - 1].blocks;
    if (rise <= 0 || rise < least_rise) return false;
    if (has_blocks && 2 * history.survivors[index].blocks < rise) return false;
  }
  return growth.bytes > 0;
}

// The straight line that best fits the number of blocks.
struct Slope {
  double blocks = 0;  // a step
  double error = 0;   // its standard deviation
};

Slope slope_of(std::span<const Usage> series) {
  const auto count = static_cast<double>(series.size());
  double mean = 0;
  for (const Usage& usage : series) mean += static_cast<double>(usage.blocks) / count;
  double xx = 0;
  double xy = 0;
  double yy = 0;
  for (size_t index = 0; index < series.size(); ++index) {
    const double x = static_cast<double>(index) - (count - 1) / 2;
    const double y = static_cast<double>(series[index].blocks) - mean;
    xx += x * x;
    xy += x * y;
    yy += y * y;
  }
  return {xy / xx, std::sqrt(std::max(0.0, yy - xy * xy / xx) / (count - 2) / xx)};
}

// A leak that takes addresses which churn has held all along leaves no new survivors, but in time outgrows the swings.
std::optional<int64_t> leak_by_trend(const History& history) {
  const std::span<const Usage> series = history.series;
  if (!history.follows_blocks() || series.size() < kMinSteadySnapshots) return std::nullopt;
  const Slope slope = slope_of(series);
  const size_t middle = (series.size() - 1) / 2;
  const auto some_last = [&](size_t first, size_t end) {
    double lasting = 0;
    for (size_t index = first; index < end; ++index) lasting += static_cast<double>(history.survivors[index].blocks);
    return lasting >= kLastingShare * slope.blocks * static_cast<double>(end - first);
  };
  size_t falls = 0;
  for (size_t index = 1; index < series.size(); ++index)
    falls += series[index].blocks < series[index - 1].blocks ? 1 : 0;
  const bool swings = falls >= 2 || !survivors_last(history);
  const bool is_leak = swings && slope.blocks > kSigmas * slope.error &&
                       slope_of(series.subspan(middle)).blocks > kLateSlopeShare * slope.blocks &&
                       some_last(1, middle + 1) && some_last(middle + 1, series.size() - 1);
  if (!is_leak || series.back().blocks == 0) return std::nullopt;
  const double share =
      slope.blocks * static_cast<double>(series.size() - 1) / static_cast<double>(series.back().blocks);
  return std::llround(std::min(share, 1.0) * static_cast<double>(series.back().bytes));
}

// The same few blocks, larger and larger. One that doubles grows ever more seldom.
bool is_growing_buffer(const std::vector<Usage>& series) {
  const auto first = std::ranges::find_if(series, [](const Usage& usage) { return usage.blocks > 0; });
  if (first == series.end()) return false;
  size_t rises = 0;
  for (auto next = first + 1; next != series.end(); ++next) {
    const int64_t rise = next->bytes - (next - 1)->bytes;
    if (rise < 0 || next->blocks > first->blocks) return false;
    rises += rise > 0 ? 1 : 0;
  }
  const Usage& last = series.back();
  const bool is_marked = last.blocks <= kMaxBufferBlocks || last.bytes - first->bytes > first->bytes / kTenth;
  return rises >= 2 && is_marked && last.bytes > series[series.size() / 2].bytes;
}

// Those that went, or without blocks the least that can have.
int64_t freed_blocks(const History& history) {
  if (history.follows_blocks()) return freed_from_age(history, 0);
  int64_t freed = 0;
  for (size_t index = 1; index < history.series.size(); ++index) {
    freed += std::max<int64_t>(0, history.series[index - 1].blocks - history.series[index].blocks);
  }
  return freed;
}

Verdict harmless_verdict(const History& history) {
  const std::vector<Usage>& series = history.series;
  const Usage growth = series.back() - series.front();
  const int64_t freed = freed_blocks(history);
  const int64_t most_blocks = std::ranges::max(series, {}, &Usage::blocks).blocks;
  const int64_t fall = most_blocks - series.back().blocks;
  const bool only_fell = freed - fall <= most_blocks / kTenth;
  const int64_t most_bytes = std::ranges::max(series, {}, &Usage::bytes).bytes;
  if (only_fell && fall > 0 && series.back().bytes <= most_bytes / 2) return Verdict::kReleased;
  const bool has_grown = growth.bytes > series.front().bytes / kTenth;
  if (freed <= most_blocks / kTenth) return has_grown ? Verdict::kLevelledOff : Verdict::kStable;
  // A full cache replaces its entries, and a buffer its block.
  const Usage& before_last = series[series.size() - 2];
  const bool never_fell = std::ranges::is_sorted(series, {}, &Usage::blocks);
  const bool has_settled = before_last.blocks == series.back().blocks;
  const bool is_full =
      growth.blocks > 0 || (before_last == series.back() && std::ranges::is_sorted(series, {}, &Usage::bytes));
  return has_grown && never_fell && has_settled && is_full ? Verdict::kLevelledOff : Verdict::kChurn;
}

Verdict verdict_of_two(const Usage& growth) {
  if (growth.bytes == 0) return Verdict::kUnchanged;
  return growth.bytes > 0 ? Verdict::kGrew : Verdict::kShrank;
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  constexpr std::array kNames = {"leaking", "growing_buffer", "grew",   "levelled_off", "churn",
                                 "stable",  "unchanged",      "shrank", "released"};
  return kNames.at(static_cast<size_t>(verdict));
}

int64_t History::freed_survivors() const {
  return freed_from_age(*this, 2);
}

Judgement judge(const History& history) {
  const Usage growth = history.series.back() - history.series.front();
  if (history.series.size() == 2) return {verdict_of_two(growth)};
  if (const std::optional<int64_t> leaked = leak_by_survivors(history)) return {Verdict::kLeaking, *leaked};
  if (const std::optional<int64_t> leaked = leak_by_floor(history)) return {Verdict::kLeaking, *leaked};
  if (rises_steadily(history)) return {Verdict::kLeaking, growth.bytes};
  if (const std::optional<int64_t> leaked = leak_by_trend(history)) return {Verdict::kLeaking, *leaked};
  if (is_growing_buffer(history.series)) return {Verdict::kGrowingBuffer, growth.bytes};
  return {harmless_verdict(history)};
}

}  // namespace etwlens::heap
