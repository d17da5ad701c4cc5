#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <memory>

#include "decoder/base/progress.h"
#include "service/capture/target/target.h"

namespace etwlens::capture {

// Threads that one BoundedCalls may have at once, those that hang included.
constexpr size_t kMaxCallThreads = 64;

// Runs calls that wait for another process, each on a thread of its own, and abandons those that take too long. The
// calls to one process run one after another, so one that hangs costs one thread. Any thread may call.
class BoundedCalls {
 public:
  explicit BoundedCalls(ProbeSystem system);

  // Gives what `work(system)` returns or throws. Throws kDeadline, kCancelled or kBusy instead, and the work may then
  // still be running, so it must own all that it uses.
  template <typename Work>
  auto run(const Target& target, std::chrono::milliseconds allowed, const Progress& progress, Work work) const {
    using Result = std::invoke_result_t<Work&, const ProbeTables&>;
    const auto task = std::make_shared<std::packaged_task<Result(const ProbeTables&)>>(std::move(work));
    std::future<Result> result = task->get_future();
    run_and_wait(target, allowed, progress, [task](const ProbeTables& system) { (*task)(system); });
    return result.get();
  }

 private:
  struct State;

  void run_and_wait(const Target& target, std::chrono::milliseconds allowed, const Progress& progress,
                    std::function<void(const ProbeTables&)> work) const;

  std::shared_ptr<State> state_;
};

}  // namespace etwlens::capture
