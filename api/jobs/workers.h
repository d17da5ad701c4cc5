#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "decoder/base/progress.h"

namespace etwlens::api {

// A fixed number of threads, and a bound on the calls that wait for them. Any thread may use it.
class Workers {
 public:
  struct Limits {
    size_t threads = 1;
    size_t places = 1;  // calls that are being received, waiting or running
  };

  explicit Workers(Limits limits);
  // Cancels every call, and waits for those that have started or are queued.
  ~Workers();
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  // Takes a place, which is held for as long as the Progress lives. Throws Error (kBusy) if there is none.
  std::shared_ptr<Progress> reserve();
  // `task` must not throw, and should begin by checking its Progress.
  void run(std::function<void()> task);
  void cancel_all();
  size_t places_taken() const;

 private:
  void work();

  const size_t places_;
  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::weak_ptr<Progress>> holders_;
  std::deque<std::function<void()>> queue_;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace etwlens::api
