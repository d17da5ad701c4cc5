#pragma once

#include <chrono>
#include <functional>

#include "decoder/base/time.h"

namespace etwlens {

// The clocks that sessions and rules go by. Tests put in their own, so that days pass at once. Any thread may call
// them.
struct TimeSource {
  std::function<FileTime()> wall = FileTime::now;
  // Never steps, and counts from any moment.
  std::function<Nanos()> steady = [] {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  };
};

}  // namespace etwlens
