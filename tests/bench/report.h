#pragma once

#include <functional>
#include <string_view>
#include <vector>

namespace etwlens::bench {

// The least CPU time, in milliseconds, that each action took. They take turns, so that noise hits them alike.
std::vector<double> best_cpu_ms(int rounds, const std::vector<std::function<void()>>& actions);

// Prints figures beside their targets, and remembers a miss.
class Report {
 public:
  static void figure(std::string_view what, double value, std::string_view unit);
  void at_most(std::string_view what, double value, double limit, std::string_view unit);
  void at_least(std::string_view what, double value, double limit, std::string_view unit);
  // For answers that must be right for the figures to mean anything.
  void require(bool holds, std::string_view what);

  int exit_status() const { return missed_ ? 1 : 0; }

 private:
  void target(std::string_view what, double value, std::string_view unit, std::string_view bound, double limit,
              bool met);

  bool missed_ = false;
};

}  // namespace etwlens::bench
