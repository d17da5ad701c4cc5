#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace etwlens::testing {

// One line of what PerfView's own tests printed for a trace: the first five events of each name.
struct BaselineEvent {
  int64_t micros = 0;
  std::string name;  // with the provider's
  uint32_t pid = 0;
  uint32_t tid = 0;
  uint16_t cpu = 0;
  size_t payload_size = 0;
  std::vector<std::pair<std::string, std::string>> fields;  // a long value is cut, and ends in "..."
};

struct Baseline {
  std::vector<BaselineEvent> events;
  std::map<std::string, size_t> counts;  // of all events, by name
};

Baseline parse_baseline(std::string_view text);

}  // namespace etwlens::testing
