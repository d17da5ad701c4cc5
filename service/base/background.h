#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "decoder/base/progress.h"

namespace etwlens {

// A thread that mostly sleeps. Its destructor cancels it and waits.
class Background {
 public:
  // `work` must not throw.
  explicit Background(std::function<void(Background& self)> work)
      : thread_([this, work = std::move(work)] { work(*this); }) {}
  ~Background() {
    cancel();
    thread_.join();
  }

  void cancel() {
    const std::lock_guard lock(mutex_);
    progress_.cancel();
    cancelled_.notify_all();
  }

  Progress& progress() { return progress_; }
  // Returns whether to go on.
  bool sleep_for(std::chrono::nanoseconds span) {
    std::unique_lock lock(mutex_);
    return !cancelled_.wait_for(lock, span, [this] { return progress_.cancelled(); });
  }

 private:
  Progress progress_;
  std::mutex mutex_;
  std::condition_variable cancelled_;
  std::thread thread_;
};

}  // namespace etwlens
