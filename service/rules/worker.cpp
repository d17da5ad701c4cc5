#include "service/rules/worker.h"

#include <chrono>
#include <utility>

#include <fmt/core.h>

#include "api/log.h"

namespace etwlens::rules {
namespace {

constexpr Nanos kPauseAfterFailure = 10 * kNanosPerSecond;

}  // namespace

Worker::Worker(Step step) : step_(std::move(step)), thread_([this] { run(); }) {}

Worker::~Worker() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
    if (progress_ != nullptr) progress_->cancel("The service stopped.");
  }
  changed_.notify_all();
  thread_.join();
}

void Worker::wake() {
  const std::lock_guard lock(mutex_);
  is_woken_ = true;
  changed_.notify_all();
}

void Worker::run() {
  const auto is_called = [this] { return is_woken_ || is_stopping_; };
  for (std::unique_lock lock(mutex_); !is_stopping_;) {
    Progress progress;
    progress_ = &progress;
    is_woken_ = false;
    lock.unlock();
    const std::optional<Nanos> pause = take_step(progress);
    lock.lock();
    progress_ = nullptr;
    if (pause) {
      changed_.wait_for(lock, std::chrono::nanoseconds(*pause), is_called);
    } else {
      changed_.wait(lock, is_called);
    }
  }
}

std::optional<Nanos> Worker::take_step(Progress& progress) const {
  try {
    return step_(progress);
  } catch (const std::exception& failure) {
    log::error(fmt::format("The rules' work failed, and will be tried again. {}", failure.what()));
    return kPauseAfterFailure;
  }
}

}  // namespace etwlens::rules
