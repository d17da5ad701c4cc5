#pragma once

#include "decoder/dump/loggers.h"
#include "decoder/etl/layout.h"

// What the three ways of finding loggers share.
namespace etwlens::dump {

constexpr uint32_t kMaxLoggers = 256;
constexpr uint32_t kMaxLoggerBufferSize = 16 << 20;
constexpr size_t kMaxLoggerNameBytes = 2048;
// Both are for all of a dump's loggers together.
constexpr uint64_t kMaxLoggerBytes = uint64_t{8} << 30;
constexpr size_t kMaxLoggerBuffers = 1 << 20;

constexpr int64_t kHertzPerMhz = 1'000'000;

// The length of a buffer's header and records, or 0 if the header is not one's.
uint32_t used_length(const etl::BufferHeader& header);
bool belongs_to(const etl::BufferHeader& header, const Logger& logger);

struct ClockRates {
  int64_t counter = 0;  // ticks a second; 0 if unknown
  int64_t cycles = 0;
};
ClockRates clock_rates(const Kernel& kernel);

class LoggerSearch {
 public:
  LoggerSearch(const Kernel& kernel, Progress& progress) : kernel_(kernel), progress_(progress) {}

  const Kernel& kernel() const { return kernel_; }
  Progress& progress() const { return progress_; }
  Loggers& found() { return found_; }

  // Whether a logger with this id and size of buffer was found already.
  bool has(const Logger& logger) const;
  // Counts a step towards the limits. False, with a warning, once they are reached.
  bool may_read(uint64_t bytes);
  size_t buffers_left() const { return is_spent_ ? 0 : kMaxLoggerBuffers - buffers_read_; }
  // Checks a buffer's records, and counts them in. One that was scanned for is taken only if it is whole.
  bool add_buffer(Logger& logger, uint64_t place, const etl::BufferHeader& header);
  // `type` is an etl::ClockType. The logger has its buffers.
  void set_clock(Logger& logger, uint32_t type, const ClockRates& rates, int64_t reference_time, int64_t reference_raw);
  // For a logger whose clock is not known.
  void estimate_clock(Logger& logger, const ClockRates& rates) const;

 private:
  const Kernel& kernel_;
  Progress& progress_;
  Loggers found_;
  uint64_t bytes_read_ = 0;
  uint64_t buffers_read_ = 0;
  bool is_spent_ = false;
};

void add_tagged_loggers(LoggerSearch& search);
// Returns whether the list could be reached.
bool add_listed_loggers(LoggerSearch& search);
void add_scanned_loggers(LoggerSearch& search);

}  // namespace etwlens::dump
