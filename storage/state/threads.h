#pragma once

#include <optional>
#include <span>
#include <string>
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
  ThreadTimeline() = default;
  // For a tid without a thread record, the events that name it together with a process stand in for one.
  ThreadTimeline(sqlite::Database& database, std::span<const Sighting> sightings);

  // By tid, then by time.
  const std::vector<Thread>& all() const { return threads_; }
  std::span<const Thread> lifetimes_of(uint32_t tid) const;
  // The thread of the latest earlier record, even an End, else of the first later one.
  const Thread* at(uint32_t tid, Nanos ts) const;
  // The pid that an event with this subject is about, or kNoId.
  uint32_t pid_of(Subject subject, Nanos ts) const;

 private:
  std::vector<Thread> threads_;
};

}  // namespace etwlens::storage
