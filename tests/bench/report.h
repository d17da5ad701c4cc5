#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace etwlens::bench {

// The least CPU time, in milliseconds, that each action took. They take turns, so that noise hits them alike.
std::vector<double> best_cpu_ms(int rounds, const std::vector<std::function<void()>>& actions);
// The most that the process has ever held.
double peak_memory_mb();

// What a job's time should follow. A job without any is only there to be compared with.
struct Work {
  uint64_t amount = 0;
  std::string_view unit;
  bool is_held = false;  // in memory, which otherwise must stay flat
};

struct Job {
  std::string name;
  Work work;
  std::function<void()> action;
  bool uses_up_its_input = false;
};

// Prints figures beside their targets, and remembers a miss.
class Report {
 public:
  Report() = default;
  // Takes `--scale N [--in-turns]`, and ends the program if there is anything else.
  Report(int argc, char** argv);

  // What the usual size is multiplied by.
  uint64_t scale() const { return scale_; }
  bool is_usual_size() const { return scale_ == 1; }
  // Fewer at a larger size, where one round is long enough to be timed well.
  int rounds(int usual) const;

  // As best_cpu_ms(), and prints each job's cost, with the memory that it added in the first round.
  // In turns, growth.py says how often each job runs in that round, and each run's cost is printed.
  std::vector<double> measure(int usual_rounds, const std::vector<Job>& jobs) const;
  // For growth.py, which compares two sizes.
  static void cost(std::string_view job, const Work& work, double cpu_ms, double memory_mb);

  static void figure(std::string_view what, double value, std::string_view unit);
  void at_most(std::string_view what, double value, double limit, std::string_view unit);
  void at_least(std::string_view what, double value, double limit, std::string_view unit);
  // For answers that must be right for the figures to mean anything.
  void require(bool holds, std::string_view what);

  int exit_status() const { return missed_ ? 1 : 0; }

 private:
  void target(std::string_view what, double value, std::string_view unit, std::string_view bound, double limit,
              bool met);

  bool takes_turns(const Job& job) const;

  uint64_t scale_ = 1;
  bool is_in_turns_ = false;
  bool missed_ = false;
};

}  // namespace etwlens::bench
