#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "storage/chunks/chunk.h"
#include "storage/sqlite/database.h"

namespace etwlens::storage {

// One lifetime of a tid. What the trace does not tell is empty.
struct Thread {
  uint32_t tid = 0;
  uint32_t pid = 0;
  std::string name;
  std::optional<Nanos> start;
  std::optional<Nanos> end;
  Nanos first_seen = 0;
};

class ThreadTimeline {
 public:
  // For a tid without a thread record, the events that name it together with a process stand in for one.
  ThreadTimeline(sqlite::Database& database, std::span<const Sighting> sightings);
  ThreadTimeline(const ThreadTimeline&) = delete;
  ThreadTimeline& operator=(const ThreadTimeline&) = delete;

  // By tid, then by time.
  const std::vector<Thread>& all() const { return threads_; }
  std::span<const Thread> lifetimes_of(uint32_t tid) const;
  // Those that the pid ever had, rising.
  std::vector<uint32_t> tids_of(uint32_t pid) const;
  // The thread of the latest earlier record, even an End, else of the first later one.
  const Thread* at(uint32_t tid, Nanos ts) const;
  // The pid that an event with this subject is about, or kNoId.
  uint32_t pid_of(Subject subject, Nanos ts) const;

 private:
  void index_threads();

  std::vector<Thread> threads_;
  std::vector<Nanos> first_seen_;  // of each thread, close together for the search
  std::unordered_map<uint32_t, std::span<const Thread>> by_tid_;
  std::vector<std::pair<uint32_t, uint32_t>> pids_and_tids_;  // sorted
};

}  // namespace etwlens::storage
