#pragma once

#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "decoder/base/progress.h"
#include "decoder/dump/kernel.h"
#include "decoder/events/event.h"

// The ETW buffers that were in memory when a kernel dump was taken.
namespace etwlens::dump {

// The values are stored.
enum class LoggerSource : uint8_t {
  kTaggedData = 0,  // Windows added it to the dump
  kLoggerList = 1,
  kScan = 2,  // its buffers only look the part: some may be stale, and its name and clock are not known
};

struct Logger {
  struct Buffer {
    uint64_t place = 0;  // in the file if it is tagged data, else in memory
    uint32_t used = 0;
    uint16_t cpu = 0;
    int64_t first_raw = 0;  // stands in for records without a time
  };

  // Its time stamps on the time line of a trace that begins at `start`.
  Clock clock(FileTime start) const { return {frequency, reference_raw, reference.since(start)}; }

  uint32_t id = 0;
  std::string name;
  LoggerSource source{};
  uint32_t buffer_size = 0;
  int64_t frequency = Clock().frequency;
  FileTime reference;
  int64_t reference_raw = 0;

  std::vector<Buffer> buffers;  // those with events
  uint64_t events = 0;
  int64_t first_raw = std::numeric_limits<int64_t>::max();  // above last_raw if no event has a time
  int64_t last_raw = std::numeric_limits<int64_t>::min();
};

struct Loggers {
  std::vector<Logger> all;
  bool were_scanned = false;  // since the kernel's list was out of reach
  uint64_t damaged_buffers = 0;
  std::vector<std::string> warnings;
};

// From tagged data and the kernel's list, or failing the list, by scanning the kernel's memory.
Loggers find_loggers(const Kernel& kernel, Progress& progress);

// Buffer by buffer, so not in order of time.
void read_events(const Dump& dump, const Logger& logger, const std::function<void(Event&)>& sink);

}  // namespace etwlens::dump
