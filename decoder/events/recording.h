#pragma once

#include <string>
#include <vector>

#include "decoder/base/time.h"

namespace etwlens {

// What a source knows before its first event. Zero means unknown.
struct RecordingInfo {
  FileTime start;
  std::vector<Clock> clocks = {Clock{}};  // by Event::clock
  uint32_t os_build = 0;
  uint32_t cpus = 0;
  uint32_t pointer_size = 0;
};

// What a source knows after its last.
struct RecordingOutcome {
  uint64_t events_lost = 0;
  uint64_t buffers_lost = 0;  // by the logger, or unreadable in the file
  std::vector<std::string> warnings;
};

}  // namespace etwlens
