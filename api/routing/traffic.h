#pragma once

#include <array>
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
  // From a millisecond to half a minute.
  static constexpr auto kBounds = std::to_array<Nanos>(
      {1'000'000, 5'000'000, 25'000'000, 100'000'000, 250'000'000, 1'000'000'000, 5'000'000'000, 30'000'000'000});

  struct Tally {
    Tally& operator+=(const Tally& more) {
      calls += more.calls;
      time += more.time;
      for (size_t bound = 0; bound < kBounds.size(); ++bound) within[bound] += more.within[bound];
      return *this;
    }

    uint64_t calls = 0;
    Nanos time = 0;
    std::array<uint64_t, kBounds.size()> within{};  // the calls that took no longer than each bound
  };
  using Tallies = std::map<std::pair<std::string, int>, Tally>;

  // `route` comes from the table and never from a client, which keeps the map small.
  void record(const std::string& route, int status, Nanos time) {
    const std::lock_guard lock(mutex_);
    Tally& tally = tallies_[{route, status}];
    ++tally.calls;
    tally.time += time;
    for (size_t bound = 0; bound < kBounds.size(); ++bound) tally.within[bound] += time <= kBounds[bound] ? 1 : 0;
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
