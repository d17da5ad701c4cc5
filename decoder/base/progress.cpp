#include "decoder/base/progress.h"

#include <algorithm>
#include <chrono>

#include <fmt/core.h>

namespace etwlens {
namespace {

Nanos steady_now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

Progress::Deadline::Deadline(Progress& progress, Nanos allowed) : progress_(progress) {
  progress_.began_ = steady_now();
  progress_.allowed_ = std::max<Nanos>(allowed, 1);
}

bool Progress::is_late() const {
  return steady_now() - began_ > allowed_;
}

void Progress::throw_stopped() const {
  if (cancelled()) {
    throw Error(ErrorCode::kCancelled, cancelled_for_.load(), "Send the request again if you still need the answer.");
  }
  throw Error(ErrorCode::kDeadline,
              fmt::format("The query passed its deadline of {:g} s.", static_cast<double>(allowed_) / 1e9),
              "Narrow it with a condition on ts, pid or name, or allow more time, as with timeout=60s.");
}

}  // namespace etwlens
