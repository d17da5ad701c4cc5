#pragma once

#include <atomic>
#include <cstdint>

#include "decoder/base/error.h"

namespace etwlens {

// Joins long work to whoever waits for it: progress goes out, cancellation comes in. Any thread may use it.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void cancel() { cancelled_ = true; }
  bool cancelled() const { return cancelled_.load(std::memory_order_relaxed); }

  // Long loops call this, or report(), every few milliseconds.
  void check() const {
    if (cancelled()) {
      throw Error(ErrorCode::kCancelled, "The work was cancelled before it finished.",
                  "Send the request again if you still need the answer.");
    }
  }

  void report(uint64_t done, uint64_t total) {
    fraction_ = done < total ? static_cast<double>(done) / static_cast<double>(total) : 1.0;
    check();
  }
  double fraction() const { return fraction_; }

 private:
  std::atomic<bool> cancelled_ = false;
  std::atomic<double> fraction_ = 0.0;
};

}  // namespace etwlens
