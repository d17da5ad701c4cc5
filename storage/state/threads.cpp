#include "storage/state/threads.h"

#include <algorithm>
#include <map>
#include <utility>

#include "storage/state/lifetimes.h"

namespace etwlens::storage {

using events::StateChange;

ThreadTimeline::ThreadTimeline(sqlite::Database& database, std::span<const Sighting> sightings) {
  for (auto row = database.prepare("SELECT * FROM thread_records ORDER BY tid, ts, change, pid, name"); row.step();) {
    const Thread record{.tid = row.integer<uint32_t>(0), .pid = row.integer<uint32_t>(3), .first_seen = row.integer(1)};
    const auto change = row.integer<StateChange>(2);
    const bool continues = !threads_.empty() && threads_.back().tid == record.tid &&
                           threads_.back().pid == record.pid &&
                           fits_lifetime(threads_.back(), threads_.back().first_seen, change, record.first_seen);
    if (!continues) threads_.push_back(record);
    note_change(threads_.back(), change, record.first_seen);
    if (std::string name = row.text(4); !name.empty()) threads_.back().name = std::move(name);
  }

  std::map<std::pair<uint32_t, uint32_t>, Nanos> unrecorded;
  for (const auto& [subject, first_ts, count] : sightings) {
    // Thread 0 is every processor's idle thread, and events about a process often carry it to mean "none".
    const uint32_t pid = subject.tid == 0 ? 0 : subject.pid;
    if (subject.tid == kNoId || pid == kNoId) continue;
    if (std::ranges::binary_search(threads_, subject.tid, {}, &Thread::tid)) continue;
    Nanos& first_seen = unrecorded.try_emplace({subject.tid, pid}, first_ts).first->second;
    first_seen = std::min(first_seen, first_ts);
  }
  for (const auto& [ids, first_seen] : unrecorded) {
    threads_.push_back({.tid = ids.first, .pid = ids.second, .first_seen = first_seen});
  }
  std::ranges::stable_sort(threads_, {}, [](const Thread& thread) { return std::pair(thread.tid, thread.first_seen); });
  index_threads();
}

void ThreadTimeline::index_threads() {
  first_seen_.reserve(threads_.size());
  for (const Thread& thread : threads_) {
    first_seen_.push_back(thread.first_seen);
    std::span<const Thread>& lifetimes = by_tid_[thread.tid];
    if (lifetimes.empty() || lifetimes.back().pid != thread.pid) pids_and_tids_.emplace_back(thread.pid, thread.tid);
    lifetimes = {&thread - lifetimes.size(), &thread + 1};
  }
  std::ranges::sort(pids_and_tids_);
}

std::span<const Thread> ThreadTimeline::lifetimes_of(uint32_t tid) const {
  const auto found = by_tid_.find(tid);
  return found != by_tid_.end() ? found->second : std::span<const Thread>();
}

std::vector<uint32_t> ThreadTimeline::tids_of(uint32_t pid) const {
  std::vector<uint32_t> tids;
  auto entry = std::ranges::lower_bound(pids_and_tids_, std::pair(pid, uint32_t{0}));
  for (; entry != pids_and_tids_.end() && entry->first == pid; ++entry) {
    if (tids.empty() || tids.back() != entry->second) tids.push_back(entry->second);
  }
  return tids;
}

const Thread* ThreadTimeline::at(uint32_t tid, Nanos ts) const {
  const std::span<const Thread> lifetimes = lifetimes_of(tid);
  if (lifetimes.empty()) return nullptr;
  // A search without branches: scans ask for each event, and the processor would mispredict those of upper_bound.
  auto found = static_cast<size_t>(lifetimes.data() - threads_.data());
  for (size_t left = lifetimes.size(); left > 1; left -= left / 2) {
    found += static_cast<size_t>(first_seen_[found + left / 2] <= ts) * (left / 2);
  }
  return &threads_[found];
}

uint32_t ThreadTimeline::pid_of(Subject subject, Nanos ts) const {
  if (subject.pid != kNoId || subject.tid == kNoId) return subject.pid;
  const Thread* const thread = at(subject.tid, ts);
  return thread != nullptr ? thread->pid : kNoId;
}

}  // namespace etwlens::storage
