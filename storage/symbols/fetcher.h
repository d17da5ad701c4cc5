#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "storage/symbols/search.h"

namespace etwlens::storage {

constexpr size_t kFetchThreads = 4;
constexpr size_t kMaxQueuedFetches = 16'384;
constexpr size_t kMaxRememberedFetches = 65'536;
constexpr std::chrono::seconds kMissMemory = std::chrono::hours(1);

// How long a caller will wait for downloads.
struct Patience {
  std::optional<std::chrono::steady_clock::duration> left;  // without it, until they end
};

// Runs the slow part of searches in the background, each file once, and remembers those that failed.
// Any thread may call.
class SymbolFetcher {
 public:
  // A fetch is waited for only while it is younger than `fresh_for`, so a slow one holds up just the first answer.
  SymbolFetcher(SymbolSearch& search, std::chrono::milliseconds fresh_for) : search_(search), fresh_for_(fresh_for) {}
  // Cancels what is running.
  ~SymbolFetcher();

  // Nothing if no fetch is under way, and no failure is remembered.
  std::optional<FoundSymbolFile> peek(const SymbolFile& file);
  // Starts one unless peek() has an answer, and spends `patience` on it. Gives kFetching if that runs out.
  FoundSymbolFile fetch(const SymbolFile& file, Patience& patience, const Progress& progress);
  void forget_failures();

 private:
  using Clock = std::chrono::steady_clock;

  struct Fetch {
    bool has_ended() const { return result.status.state != SymbolFileStatus::State::kFetching; }

    FoundSymbolFile result;
    Clock::time_point asked_at = Clock::now();
    Clock::time_point forget_at = Clock::time_point::max();
  };

  // These two run under the mutex.
  std::shared_ptr<Fetch> known(const SymbolFile& file);
  std::shared_ptr<Fetch> start(const SymbolFile& file);
  void work();
  FoundSymbolFile run(const SymbolFile& file);

  SymbolSearch& search_;
  std::chrono::milliseconds fresh_for_;
  Progress stop_;
  std::mutex mutex_;
  std::condition_variable queued_;
  std::condition_variable ended_;
  std::map<std::string, std::shared_ptr<Fetch>> fetches_;  // by name and key
  std::deque<std::shared_ptr<Fetch>> queue_;
  std::vector<std::thread> threads_;
};

}  // namespace etwlens::storage
