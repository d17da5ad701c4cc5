#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "api/http/message.h"
#include "api/security/scope.h"
#include "decoder/base/progress.h"
#include "decoder/base/time.h"

namespace etwlens::api {

// A call whose client does not wait, as it stood at one moment.
struct Job {
  enum class State { kQueued, kRunning, kSucceeded, kFailed, kCancelled };

  std::string id;
  std::string request;  // "POST /api/v1/traces"
  Scope owner = Scope::kControl;
  State state = State::kQueued;
  double progress = 0;
  FileTime created;
  std::shared_ptr<const http::Response> outcome;  // once it has ended
};

// Any thread may use it. A caller sees the jobs that were started with its scope or a smaller one.
class Jobs {
 public:
  // Of jobs that have ended; the first to end goes first.
  struct Retention {
    size_t count = 100;
    size_t bytes = 128 << 20;
    std::chrono::seconds age = std::chrono::hours(1);
  };
  static constexpr size_t kMaxStreamedResultBytes = 64 << 20;

  explicit Jobs(Retention retention) : retention_(retention) {}

  Job add(std::string request, Scope owner, const std::shared_ptr<Progress>& progress);
  void start(const std::string& id);
  void finish(const std::string& id, Job::State state, http::Response outcome);

  // Newest first.
  std::vector<Job> list(Scope caller);
  // These throw Error (kNotFound). Cancelling a job that has ended forgets it.
  Job get(const std::string& id, Scope caller);
  Job cancel(const std::string& id, Scope caller);

 private:
  using Clock = std::chrono::steady_clock;

  struct Entry {
    Job job;
    std::weak_ptr<Progress> progress;
    std::optional<Clock::time_point> ended;

    Job snapshot() const;
  };

  std::vector<Entry>::iterator find(const std::string& id, Scope caller);
  void expire();

  const Retention retention_;
  std::mutex mutex_;
  std::vector<Entry> entries_;  // those that have ended stand in the order of their ends
};

}  // namespace etwlens::api
