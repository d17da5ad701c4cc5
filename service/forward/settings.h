#pragma once

#include <string>
#include <vector>

#include "decoder/base/time.h"

namespace etwlens::forward {

struct Settings {
  std::vector<std::string> shards;  // at least one, in the same order on every host
  std::string user;
  std::string password;
  std::string host;
  // Each is an event's name, a provider's name or GUID, or "*".
  std::vector<std::string> events;
  Nanos interrupts_over = 500'000;
  // ClickHouse makes a file of each insert, so hundreds of hosts must not send each second.
  Nanos interval = 10 * kNanosPerSecond;
};

}  // namespace etwlens::forward
