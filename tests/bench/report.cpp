#include "tests/bench/report.h"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "storage/os/process.h"

namespace etwlens::bench {

std::vector<double> best_cpu_ms(int rounds, const std::vector<std::function<void()>>& actions) {
  std::vector<double> best(actions.size(), std::numeric_limits<double>::infinity());
  for (int round = 0; round < rounds; ++round) {
    for (size_t index = 0; index < actions.size(); ++index) {
      const Nanos before = os::process_usage().cpu_time;
      actions[index]();
      best[index] = std::min(best[index], static_cast<double>(os::process_usage().cpu_time - before) / 1e6);
    }
  }
  return best;
}

void Report::figure(std::string_view what, double value, std::string_view unit) {
  fmt::print("{:<58}{:>10.2f} {}\n", what, value, unit);
}

void Report::at_most(std::string_view what, double value, double limit, std::string_view unit) {
  target(what, value, unit, "at most", limit, value <= limit);
}

void Report::at_least(std::string_view what, double value, double limit, std::string_view unit) {
  target(what, value, unit, "at least", limit, value >= limit);
}

void Report::require(bool holds, std::string_view what) {
  if (!holds) fmt::print("WRONG: {}\n", what);
  missed_ |= !holds;
}

void Report::target(std::string_view what, double value, std::string_view unit, std::string_view bound, double limit,
                    bool met) {
  figure(what, value, fmt::format("{:<8}{} ({} {:g})", unit, met ? "ok" : "MISSED", bound, limit));
  missed_ |= !met;
}

}  // namespace etwlens::bench
