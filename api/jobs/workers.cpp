#include "api/jobs/workers.h"

#include <algorithm>

#include <fmt/core.h>

namespace etwlens::api {

Workers::Workers(Limits limits) : places_(limits.places) {
  threads_.reserve(limits.threads);
  for (size_t index = 0; index < limits.threads; ++index) threads_.emplace_back([this] { work(); });
}

Workers::~Workers() {
  cancel_all();
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

std::shared_ptr<Progress> Workers::reserve() {
  const std::lock_guard lock(mutex_);
  std::erase_if(holders_, [](const auto& holder) { return holder.expired(); });
  if (holders_.size() >= places_) {
    throw Error(ErrorCode::kBusy, fmt::format("The service is busy: {} such calls are running or waiting.", places_),
                "Try again in a moment. GET /api/v1/jobs lists background work, and DELETE on a job cancels it.");
  }
  auto progress = std::make_shared<Progress>();
  holders_.push_back(progress);
  return progress;
}

void Workers::run(std::function<void()> task) {
  {
    const std::lock_guard lock(mutex_);
    queue_.push_back(std::move(task));
  }
  wake_.notify_one();
}

void Workers::cancel_all() {
  const std::lock_guard lock(mutex_);
  for (const auto& holder : holders_) {
    if (const auto progress = holder.lock()) progress->cancel();
  }
}

size_t Workers::places_taken() const {
  const std::lock_guard lock(mutex_);
  return static_cast<size_t>(std::ranges::count_if(holders_, [](const auto& holder) { return !holder.expired(); }));
}

void Workers::work() {
  for (;;) {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [this] { return stopping_ || !queue_.empty(); });
    if (queue_.empty()) return;
    const std::function<void()> task = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    task();
  }
}

}  // namespace etwlens::api
