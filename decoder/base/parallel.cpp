#include "decoder/base/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace etwlens {

size_t worker_count() {
  static const size_t count = std::max(1U, std::thread::hardware_concurrency());
  return count;
}

void parallel_for(size_t count, const std::function<void(size_t index, size_t worker)>& work, size_t max_workers) {
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  std::exception_ptr failure;
  size_t failed_index = count;
  const auto serve = [&](size_t worker) {
    for (size_t index = next++; index < count; index = next++) {
      try {
        work(index, worker);
      } catch (...) {
        next = count;
        const std::scoped_lock lock(mutex);
        if (index < failed_index) failure = std::current_exception();
        failed_index = std::min(failed_index, index);
      }
    }
  };

  const size_t workers = std::min({count, worker_count(), max_workers});
  std::vector<std::thread> threads;
  threads.reserve(workers);
  for (size_t worker = 1; worker < workers; ++worker) {
    try {
      threads.emplace_back(serve, worker);
    } catch (const std::system_error&) {
      break;  // the threads that there are do all the work
    }
  }
  serve(0);
  for (std::thread& thread : threads) thread.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace etwlens
