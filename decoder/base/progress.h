#pragma once

#include <atomic>
#include <cstdint>

#include "decoder/base/error.h"
#include "decoder/base/time.h"

namespace etwlens {

// Joins long work to whoever waits for it: progress goes out, cancellation comes in. Any thread may use it.
class Progress {
 public:
  // While it lives, the work is stopped once the time has passed.
  class Deadline {
   public:
    Deadline(Progress& progress, Nanos allowed);
    Deadline(const Deadline&) = delete;
    Deadline& operator=(const Deadline&) = delete;
    ~Deadline() { progress_.allowed_ = 0; }

   private:
    Progress& progress_;
  };

  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  // `reason` is a string literal.
  void cancel(const char* reason = "The work was cancelled before it finished.") { cancelled_for_ = reason; }
  bool cancelled() const { return cancelled_for_.load(std::memory_order_relaxed) != nullptr; }

  bool should_stop() const { return cancelled() || (allowed_.load(std::memory_order_relaxed) != 0 && is_late()); }
  // Long loops call this, or report(), every few milliseconds. Throws kCancelled or kDeadline.
  void check() const {
    if (should_stop()) throw_stopped();
  }

  void report(uint64_t done, uint64_t total) {
    fraction_ = done < total ? static_cast<double>(done) / static_cast<double>(total) : 1.0;
    check();
  }
  double fraction() const { return fraction_; }

 private:
  bool is_late() const;
  [[noreturn]] void throw_stopped() const;

  std::atomic<const char*> cancelled_for_ = nullptr;
  std::atomic<double> fraction_ = 0.0;
  std::atomic<Nanos> allowed_ = 0;  // 0 without a deadline
  std::atomic<Nanos> began_ = 0;
};

}  // namespace etwlens
