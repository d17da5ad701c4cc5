#pragma once

#include <mutex>

#include "service/base/time_source.h"
#include "service/capture/source.h"

namespace etwlens::capture {

// One time line through a session's sources, and through the outages between them. Any thread may call.
class SessionTime {
 public:
  explicit SessionTime(const TimeSource& time) : time_(time), zero_(-time.steady()) {}

  Nanos now() const {
    const std::lock_guard lock(mutex_);
    return zero_ + reading();
  }

  // The session's time is the first source's own.
  void begin_with(const Source& source) {
    const std::lock_guard lock(mutex_);
    source_ = &source;
    zero_ = 0;
  }

  // Goes on without a step, by another source or, for null, by the steady clock. Returns that one's zero.
  Nanos follow(const Source* source) {
    const std::lock_guard lock(mutex_);
    const Nanos present = zero_ + reading();
    source_ = source;
    zero_ = present - reading();
    return zero_;
  }

 private:
  Nanos reading() const { return source_ != nullptr ? source_->now() : time_.steady(); }

  const TimeSource& time_;
  mutable std::mutex mutex_;
  const Source* source_ = nullptr;
  Nanos zero_;
};

}  // namespace etwlens::capture
