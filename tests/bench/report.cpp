#include "tests/bench/report.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <limits>

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "storage/os/process.h"

namespace etwlens::bench {
namespace {

constexpr int kUsualRoundsPerLargerRound = 5;
constexpr int kUsageStatus = 2;

double cpu_ms_of(const std::function<void()>& action) {
  const Nanos before = os::process_usage().cpu_time;
  action();
  return static_cast<double>(os::process_usage().cpu_time - before) / 1e6;
}

double recent_peak_mb() {
  return static_cast<double>(os::process_usage().peak_memory_bytes) / 1e6;
}

// Gives back what is free, and has Linux count the peak afresh from what is left.
double restart_memory_peak() {
  constexpr std::string_view kResetPeak = "5";
  peak_memory_mb();
  os::return_free_memory();
  std::ofstream("/proc/self/clear_refs") << kResetPeak;
  return static_cast<double>(os::process_usage().memory_bytes) / 1e6;
}

// Waits for growth.py's word: to run the job, or to go on.
bool is_given_turn(std::string_view job) {
  std::cout << "turn: " << job << '\n' << std::flush;
  std::string word;
  return std::cin >> word && word == "run";
}

}  // namespace

std::vector<double> best_cpu_ms(int rounds, const std::vector<std::function<void()>>& actions) {
  std::vector<double> best(actions.size(), std::numeric_limits<double>::infinity());
  for (int round = 0; round < rounds; ++round) {
    for (size_t index = 0; index < actions.size(); ++index)
      best[index] = std::min(best[index], cpu_ms_of(actions[index]));
  }
  return best;
}

double peak_memory_mb() {
  static double peak = 0;
  return peak = std::max(peak, recent_peak_mb());
}

Report::Report(int argc, char** argv) {
  if (argc == 1) return;
  is_in_turns_ = argc == 4 && std::string_view(argv[3]) == "--in-turns";
  scale_ =
      (argc == 3 || is_in_turns_) && std::string_view(argv[1]) == "--scale" ? parse_unsigned(argv[2]).value_or(0) : 0;
  if (scale_ != 0) return;
  fmt::print(stderr, "Usage: {} [--scale N [--in-turns]]\n", argv[0]);
  std::_Exit(kUsageStatus);
}

int Report::rounds(int usual) const {
  return is_usual_size() ? usual : (usual + kUsualRoundsPerLargerRound - 1) / kUsualRoundsPerLargerRound;
}

bool Report::takes_turns(const Job& job) const {
  return is_in_turns_ && job.work.amount != 0 && !job.uses_up_its_input;
}

std::vector<double> Report::measure(int usual_rounds, const std::vector<Job>& jobs) const {
  std::vector<double> best(jobs.size(), std::numeric_limits<double>::infinity());
  std::vector<double> memory_mb(jobs.size());
  std::vector<std::function<void()>> actions;
  for (size_t index = 0; index < jobs.size(); ++index) {
    const Job& job = jobs[index];
    actions.push_back(job.action);
    const double before_mb = restart_memory_peak();
    for (bool is_first = true; takes_turns(job) ? is_given_turn(job.name) : is_first; is_first = false) {
      const double ms = cpu_ms_of(job.action);
      best[index] = std::min(best[index], ms);
      if (is_first) memory_mb[index] = std::max(recent_peak_mb() - before_mb, 0.0);
      if (takes_turns(job)) cost(job.name, job.work, ms, memory_mb[index]);
    }
  }
  const std::vector<double> later = best_cpu_ms(rounds(usual_rounds) - 1, actions);
  for (size_t index = 0; index < jobs.size(); ++index) {
    const Job& job = jobs[index];
    best[index] = std::min(best[index], later[index]);
    if (job.work.amount != 0 && !takes_turns(job)) cost(job.name, job.work, best[index], memory_mb[index]);
  }
  return best;
}

void Report::cost(std::string_view job, const Work& work, double cpu_ms, double memory_mb) {
  fmt::print("cost: {}; {} {}; {:.2f} CPU ms; {:.1f} MB, {}\n", job, work.amount, work.unit, cpu_ms, memory_mb,
             work.is_held ? "holds" : "streams");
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
