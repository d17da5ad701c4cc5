#pragma once

#include <string>
#include <vector>

#include "decoder/base/time.h"

namespace etwlens::storage {

enum class TraceState : uint8_t {
  kComplete,
  kUnreadable,  // its file is damaged, missing or from a newer etwlens; a warning says which
};

// What is known of a trace without reading its events. A machine fact of zero is unknown.
struct TraceInfo {
  std::string id;
  std::string name;
  std::string kind;  // what was imported: "etl", "heap_stream" or "intel_pt"
  TraceState state = TraceState::kComplete;
  bool made_up = false;
  FileTime start;
  Nanos first_ts = 0;
  Nanos last_ts = 0;
  uint64_t events = 0;
  uint64_t bytes = 0;
  uint64_t events_lost = 0;
  uint64_t buffers_lost = 0;
  uint32_t os_build = 0;
  uint32_t cpus = 0;
  uint32_t pointer_size = 0;
  std::vector<std::string> warnings;

  // The shortest range that holds the start and every event.
  TimeRange span() const { return {first_ts, last_ts + 1}; }
};

}  // namespace etwlens::storage
