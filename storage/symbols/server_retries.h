#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "decoder/base/progress.h"

namespace etwlens::storage {

constexpr int kDownloadAttempts = 3;
constexpr std::chrono::seconds kOutageMemory(60);

// Retries what fails in passing, and leaves a server that is down alone for a while, so that hundreds of modules do not
// each wait for it. Any thread may call.
class ServerRetries {
 public:
  explicit ServerRetries(std::chrono::milliseconds first_delay) : first_delay_(first_delay) {}

  // `attempt` throws as a Downloader does. This throws the last failure.
  void run(const std::string& server, const std::function<void()>& attempt, const Progress& progress);
  void forget_outages();

 private:
  using Clock = std::chrono::steady_clock;

  struct Outage {
    Error cause;
    Clock::time_point until;
  };

  void throw_if_down(const std::string& server);

  std::chrono::milliseconds first_delay_;
  std::mutex mutex_;
  std::map<std::string, Outage> outages_;
};

}  // namespace etwlens::storage
