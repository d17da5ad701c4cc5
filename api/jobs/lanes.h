#pragma once

#include "api/jobs/lane.h"
#include "api/jobs/workers.h"

namespace etwlens::api {

struct LaneLimits {
  Workers::Limits instant = {.threads = 2, .places = 256};
  Workers::Limits quick = {.threads = 8, .places = 128};
  Workers::Limits long_work = {.threads = 4, .places = 64};
  Workers::Limits streams = {.threads = 16, .places = 16};  // none waits for another to end
};

class Lanes {
 public:
  explicit Lanes(const LaneLimits& limits)
      : instant_(limits.instant), quick_(limits.quick), long_(limits.long_work), streams_(limits.streams) {}
  // All are cancelled before any is waited for: a call in one lane may be waiting for a call in another.
  ~Lanes() {
    quick_.cancel_all();
    long_.cancel_all();
    streams_.cancel_all();
  }

  Workers& operator[](Lane lane) {
    if (lane == Lane::kInstant) return instant_;
    if (lane == Lane::kStream) return streams_;
    return lane == Lane::kQuick ? quick_ : long_;
  }

 private:
  Workers instant_;
  Workers quick_;
  Workers long_;
  Workers streams_;
};

}  // namespace etwlens::api
