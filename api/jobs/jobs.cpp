#include "api/jobs/jobs.h"

#include <algorithm>

#include <fmt/core.h>

#include "api/routing/spelling.h"
#include "storage/os/process.h"

namespace etwlens::api {
namespace {

constexpr size_t kIdBytes = 8;

}  // namespace

Job Jobs::Entry::snapshot() const {
  Job now = job;
  if (const auto live = progress.lock(); live && !ended) now.progress = live->fraction();
  return now;
}

Job Jobs::add(std::string request, Scope owner, const std::shared_ptr<Progress>& progress) {
  Job job{.id = os::random_hex(kIdBytes), .request = std::move(request), .owner = owner, .created = FileTime::now()};
  const std::lock_guard lock(mutex_);
  entries_.push_back({job, progress});
  return job;
}

void Jobs::start(const std::string& id) {
  const std::lock_guard lock(mutex_);
  find(id, Scope::kControl)->job.state = Job::State::kRunning;
}

void Jobs::finish(const std::string& id, Job::State state, http::Response outcome) {
  const std::lock_guard lock(mutex_);
  const auto entry = find(id, Scope::kControl);
  entry->job = entry->snapshot();
  entry->job.state = state;
  if (state == Job::State::kSucceeded) entry->job.progress = 1;
  entry->job.outcome = std::make_shared<const http::Response>(std::move(outcome));
  entry->ended = Clock::now();
  std::rotate(entry, entry + 1, entries_.end());
  expire();
}

std::vector<Job> Jobs::list(Scope caller) {
  const std::lock_guard lock(mutex_);
  expire();
  std::vector<Job> visible;
  for (const Entry& entry : entries_) {
    if (entry.job.owner <= caller) visible.push_back(entry.snapshot());
  }
  std::ranges::stable_sort(visible, std::greater(), &Job::created);
  return visible;
}

Job Jobs::get(const std::string& id, Scope caller) {
  const std::lock_guard lock(mutex_);
  expire();
  return find(id, caller)->snapshot();
}

Job Jobs::cancel(const std::string& id, Scope caller) {
  const std::lock_guard lock(mutex_);
  const auto entry = find(id, caller);
  Job job = entry->snapshot();
  if (entry->ended) {
    entries_.erase(entry);
  } else if (const auto progress = entry->progress.lock()) {
    progress->cancel();
  }
  return job;
}

std::vector<Jobs::Entry>::iterator Jobs::find(const std::string& id, Scope caller) {
  const auto entry = std::ranges::find_if(entries_, [&](const Entry& each) { return each.job.id == id; });
  if (entry == entries_.end() || entry->job.owner > caller) {
    throw Error(ErrorCode::kNotFound, fmt::format("There is no job {}.", in_quotes(id)),
                "GET /api/v1/jobs lists them. One that has ended is kept for a while, and not across a restart.");
  }
  return entry;
}

void Jobs::expire() {
  size_t count = 0;
  size_t bytes = 0;
  for (size_t index = entries_.size(); index-- > 0;) {
    const Entry& entry = entries_[index];
    if (!entry.ended) continue;
    bytes += entry.job.outcome->body.size();
    ++count;
    const bool crowded_out = count > 1 && (count > retention_.count || bytes > retention_.bytes);
    if (crowded_out || Clock::now() - *entry.ended >= retention_.age) {
      entries_.erase(entries_.begin() + static_cast<ptrdiff_t>(index));
    }
  }
}

}  // namespace etwlens::api
