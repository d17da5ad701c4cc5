#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "decoder/base/progress.h"

namespace etwlens::rules {

// A thread that takes steps, and sleeps between them. Its destructor cancels the step and waits.
class Worker {
 public:
  // Returns the time until the next step, or nothing to sleep until woken. If it throws, it is tried again later. Each
  // step has a Progress of its own, as a recording cancels that of a reader in its way.
  using Step = std::function<std::optional<Nanos>(Progress& progress)>;

  explicit Worker(Step step);
  ~Worker();

  void wake();

 private:
  void run();
  std::optional<Nanos> take_step(Progress& progress) const;

  Step step_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Progress* progress_ = nullptr;  // of the step under way
  bool is_woken_ = false;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace etwlens::rules
