#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "decoder/base/time.h"

namespace etwlens::api {

// Counts answered calls by route and status. Any thread may use it.
class Traffic {
 public:
  struct Tally {
    uint64_t calls = 0;
    Nanos time = 0;
  };
  using Tallies = std::map<std::pair<std::string, int>, Tally>;

  // `route` comes from the table and never from a client, which keeps the map small.
  void record(const std::string& route, int status, Nanos time) {
    const std::lock_guard lock(mutex_);
    Tally& tally = tallies_[{route, status}];
    ++tally.calls;
    tally.time += time;
  }

  Tallies tallies() const {
    const std::lock_guard lock(mutex_);
    return tallies_;
  }

 private:
  mutable std::mutex mutex_;
  Tallies tallies_;
};

}  // namespace etwlens::api
