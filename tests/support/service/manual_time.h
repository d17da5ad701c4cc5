#pragma once

#include <atomic>

#include "service/base/time_source.h"

namespace etwlens::testing {

// Time that passes only when it is told to. It must outlive whatever has its source().
class ManualTime {
 public:
  static constexpr FileTime kStart{134'116'992'000'000'000};  // 2026-01-01

  void advance(Nanos span) { steady_ += span; }
  void step_wall_clock(Nanos span) { wall_steps_ += span; }

  Nanos steady() const { return steady_; }
  FileTime wall() const { return kStart.plus(steady_ + wall_steps_); }
  TimeSource source() const {
    return {.wall = [this] { return wall(); }, .steady = [this] { return steady(); }};
  }

 private:
  std::atomic<Nanos> steady_ = 0;
  std::atomic<Nanos> wall_steps_ = 0;
};

}  // namespace etwlens::testing
