#include "storage/symbols/fetcher.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/text.h"

namespace etwlens::storage {
namespace {

constexpr std::chrono::milliseconds kCancelCheckInterval(20);

std::string fetch_id(const SymbolFile& file) {
  return to_lower_ascii(fmt::format("{}/{}/{}", static_cast<int>(file.kind), file.name, file.key));
}

}  // namespace

SymbolFetcher::~SymbolFetcher() {
  {
    const std::lock_guard lock(mutex_);
    stop_.cancel();
  }
  queued_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

std::optional<FoundSymbolFile> SymbolFetcher::peek(const SymbolFile& file) {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<Fetch> fetch = known(file);
  return fetch ? std::optional(fetch->result) : std::nullopt;
}

FoundSymbolFile SymbolFetcher::fetch(const SymbolFile& file, Patience& patience, const Progress& progress) {
  std::unique_lock lock(mutex_);
  std::shared_ptr<Fetch> wanted = known(file);
  if (!wanted) {
    if (queue_.size() >= kMaxQueuedFetches) return {.status = {file, SymbolFileStatus::State::kNotFetched}};
    wanted = start(file);
  }
  const Clock::time_point began = Clock::now();
  const Clock::time_point until =
      patience.left ? std::min(began + *patience.left, wanted->asked_at + fresh_for_) : Clock::time_point::max();
  while (!wanted->has_ended() && Clock::now() < until) {
    progress.check();
    ended_.wait_until(lock, std::min(until, Clock::now() + kCancelCheckInterval));
  }
  if (patience.left) *patience.left -= Clock::now() - began;
  return wanted->result;
}

void SymbolFetcher::forget_failures() {
  search_.forget_outages();
  const std::lock_guard lock(mutex_);
  std::erase_if(fetches_, [](const auto& entry) { return entry.second->has_ended(); });
}

std::shared_ptr<SymbolFetcher::Fetch> SymbolFetcher::known(const SymbolFile& file) {
  const auto found = fetches_.find(fetch_id(file));
  return found != fetches_.end() && Clock::now() < found->second->forget_at ? found->second : nullptr;
}

std::shared_ptr<SymbolFetcher::Fetch> SymbolFetcher::start(const SymbolFile& file) {
  if (fetches_.size() >= kMaxRememberedFetches) {
    std::erase_if(fetches_, [](const auto& entry) { return entry.second->has_ended(); });
  }
  if (threads_.size() < kFetchThreads) threads_.emplace_back([this] { work(); });
  auto fetch = std::make_shared<Fetch>(Fetch{.result = {.status = {file, SymbolFileStatus::State::kFetching}}});
  fetches_[fetch_id(file)] = fetch;
  queue_.push_back(fetch);
  queued_.notify_one();
  return fetch;
}

void SymbolFetcher::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    queued_.wait(lock, [this] { return stop_.cancelled() || !queue_.empty(); });
    if (stop_.cancelled()) return;
    const std::shared_ptr<Fetch> fetch = queue_.front();
    queue_.pop_front();
    const SymbolFile file = fetch->result.status.file;
    lock.unlock();
    FoundSymbolFile result = run(file);
    lock.lock();
    // What was found now lies on this machine, where the next search meets it.
    if (result.is_found()) fetches_.erase(fetch_id(file));
    const bool may_pass = result.status.state == SymbolFileStatus::State::kUnreachable;
    fetch->forget_at = Clock::now() + (may_pass ? kOutageMemory : kMissMemory);
    fetch->result = std::move(result);
    ended_.notify_all();
  }
}

FoundSymbolFile SymbolFetcher::run(const SymbolFile& file) {
  try {
    return search_.fetch(file, stop_);
  } catch (const std::exception& fault) {
    return {.status = {file, SymbolFileStatus::State::kUnreachable, "",
                       fmt::format("The search for {} broke off: {}", file.name, fault.what()), "Try again."}};
  }
}

}  // namespace etwlens::storage
