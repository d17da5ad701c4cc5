#include "storage/symbols/server_retries.h"

#include <algorithm>
#include <thread>

namespace etwlens::storage {
namespace {

void pause_before_retry(std::chrono::milliseconds delay, const Progress& progress) {
  constexpr std::chrono::milliseconds kStep(50);
  for (; delay.count() > 0; delay -= kStep) {
    std::this_thread::sleep_for(std::min(delay, kStep));
    progress.check();
  }
}

}  // namespace

void ServerRetries::run(const std::string& server, const std::function<void()>& attempt, const Progress& progress) {
  std::chrono::milliseconds delay = first_delay_;
  for (int made = 1;; ++made, delay *= 2) {
    throw_if_down(server);
    try {
      attempt();
      return;
    } catch (const Error& error) {
      const bool is_down = error.code() == ErrorCode::kNotFound || error.code() == ErrorCode::kDeadline;
      if (!is_down && error.code() != ErrorCode::kBusy) throw;
      if (made == kDownloadAttempts) {
        const std::lock_guard lock(mutex_);
        if (is_down) outages_.insert_or_assign(server, Outage{error, Clock::now() + kOutageMemory});
        throw;
      }
    }
    pause_before_retry(delay, progress);
  }
}

void ServerRetries::forget_outages() {
  const std::lock_guard lock(mutex_);
  outages_.clear();
}

void ServerRetries::throw_if_down(const std::string& server) {
  const std::lock_guard lock(mutex_);
  const auto outage = outages_.find(server);
  if (outage != outages_.end() && Clock::now() < outage->second.until) throw Error(outage->second.cause);
}

}  // namespace etwlens::storage
