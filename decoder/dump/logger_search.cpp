#include "decoder/dump/logger_search.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/dump/processors.h"
#include "decoder/dump/reading.h"
#include "decoder/etl/record.h"

namespace etwlens::dump {
namespace {

constexpr uint32_t kBufferPadding = 0xFFFFFFFF;
// Page tables can show the same bytes at any number of addresses.
constexpr uint64_t kMaxReadingsOfFile = 8;
constexpr int64_t kNoRawTime = std::numeric_limits<int64_t>::min();
constexpr Nanos kDay = 86'400 * kNanosPerSecond;
// The performance counter starts before Windows does, but by less than this.
constexpr Nanos kMaxFirmwareTime = 600 * kNanosPerSecond;

ByteBuffer buffer_bytes(const Dump& dump, LoggerSource source, const Logger::Buffer& buffer) {
  return source == LoggerSource::kTaggedData ? dump.file->read(buffer.place, buffer.used)
                                             : dump.memory->bytes(buffer.place, buffer.used);
}

// Returns whether the records end where the bytes do.
bool walk_records(Bytes buffer, Event& event, const std::function<void(Event&)>& sink) {
  etl::RecordParser parser(sizeof(uint64_t));
  size_t offset = sizeof(etl::BufferHeader);
  while (offset + etl::kMinRecordSize <= buffer.size()) {
    if (load<uint32_t>(&buffer[offset]) == kBufferPadding) return true;
    const size_t size = etl::record_size(&buffer[offset]);
    if (size > buffer.size() - offset || !parser.parse(buffer.subspan(offset, size), event)) return false;
    sink(event);
    offset += align_up(size, etl::kRecordAlignment);
  }
  return offset >= buffer.size();
}

bool is_frequency(int64_t ticks_a_second) {
  return ticks_a_second > 0 && ticks_a_second <= Clock::kMaxFrequency;
}

void use_system_time(Logger& logger, FileTime near) {
  logger.frequency = kTicksPerSecond;
  logger.reference = near;
  logger.reference_raw = near.ticks;
}

}  // namespace

uint32_t used_length(const etl::BufferHeader& header) {
  // A writer that finds the buffer full leaves the current offset past its end.
  const uint32_t used = header.current_offset > header.size ? header.saved_offset : header.current_offset;
  return header.size <= kMaxLoggerBufferSize && used >= sizeof(header) && used <= header.size ? used : 0;
}

bool belongs_to(const etl::BufferHeader& header, const Logger& logger) {
  return header.size == logger.buffer_size && header.logger == logger.id && used_length(header) != 0;
}

ClockRates clock_rates(const Kernel& kernel) {
  const std::vector<Processor> processors = read_processors(kernel);
  return {kernel.memory().value<int64_t>(kSharedCounterFrequency).value_or(0),
          processors.empty() ? 0 : processors.front().mhz.value_or(0) * kHertzPerMhz};
}

bool LoggerSearch::has(const Logger& logger) const {
  return std::ranges::any_of(found_.all, [&logger](const Logger& other) {
    return other.id == logger.id && other.buffer_size == logger.buffer_size;
  });
}

bool LoggerSearch::may_read(uint64_t bytes) {
  progress_.check();
  bytes_read_ += bytes;
  const uint64_t byte_limit = std::min(kMaxLoggerBytes, kernel_.dump().file->size() * kMaxReadingsOfFile);
  if (!is_spent_ && (bytes_read_ > byte_limit || ++buffers_read_ > kMaxLoggerBuffers)) {
    is_spent_ = true;
    found_.warnings.push_back(fmt::format("The search for ETW buffers stopped at its limit of {} buffers or {} bytes.",
                                          kMaxLoggerBuffers, byte_limit));
  }
  return !is_spent_;
}

bool LoggerSearch::add_buffer(Logger& logger, uint64_t place, const etl::BufferHeader& header) {
  const Dump& dump = kernel_.dump();
  // In memory, the flag that tells a wide processor number from Windows 7's is not set yet.
  Logger::Buffer buffer{place, used_length(header), header.processor < dump.cpus ? header.processor : header.cpu()};
  const ByteBuffer bytes = buffer_bytes(dump, logger.source, buffer);
  Logger tally;
  Event event{.raw_time = kNoRawTime};
  const bool ends_well = walk_records(bytes, event, [&tally](const Event& record) {
    ++tally.events;
    if (record.raw_time == kNoRawTime) return;
    tally.first_raw = std::min(tally.first_raw, record.raw_time);
    tally.last_raw = std::max(tally.last_raw, record.raw_time);
  });
  if (!ends_well || bytes.size() < buffer.used) {
    if (logger.source == LoggerSource::kScan) return false;
    ++found_.damaged_buffers;
  }
  if (tally.events == 0) return false;
  buffer.first_raw = tally.first_raw <= tally.last_raw ? tally.first_raw : kNoRawTime;
  logger.buffers.push_back(buffer);
  logger.events += tally.events;
  logger.first_raw = std::min(logger.first_raw, tally.first_raw);
  logger.last_raw = std::max(logger.last_raw, tally.last_raw);
  return true;
}

void LoggerSearch::set_clock(Logger& logger, uint32_t type, const ClockRates& rates, int64_t reference_time,
                             int64_t reference_raw) {
  const auto clock = static_cast<etl::ClockType>(type);
  const std::optional<FileTime> reference = plausible_time(static_cast<uint64_t>(reference_time));
  int64_t frequency = 0;
  if (clock == etl::ClockType::kPerformanceCounter) frequency = rates.counter;
  if (clock == etl::ClockType::kCpuCycles) frequency = rates.cycles;
  if (reference && clock == etl::ClockType::kSystemTime) {
    use_system_time(logger, *reference);
  } else if (reference && is_frequency(frequency)) {
    logger.frequency = frequency;
    logger.reference = *reference;
    logger.reference_raw = reference_raw;
  } else {
    estimate_clock(logger, rates);
    if (logger.events == 0) return;
    found_.warnings.push_back(
        fmt::format("The clock of logger {} is not in the dump, so its times are estimates.", logger.id));
  }
}

void LoggerSearch::estimate_clock(Logger& logger, const ClockRates& rates) const {
  const Dump& dump = kernel_.dump();
  const FileTime end = dump.time.value_or(kUnixEpoch);
  if (logger.last_raw >= end.plus(-dump.uptime).plus(-kDay).ticks) {
    use_system_time(logger, end);
    return;
  }
  const auto since_boot = [&logger] { return Clock{.frequency = logger.frequency}.to_nanos(logger.last_raw); };
  logger.frequency = is_frequency(rates.counter) ? rates.counter : kTicksPerSecond;
  if (since_boot() - dump.uptime > kMaxFirmwareTime && is_frequency(rates.cycles)) logger.frequency = rates.cycles;
  // Either count starts at about the boot, and no event is later than the dump.
  logger.reference = end.plus(-std::max(dump.uptime, since_boot()));
  logger.reference_raw = 0;
}

Loggers find_loggers(const Kernel& kernel, Progress& progress) {
  LoggerSearch search(kernel, progress);
  const bool must_scan = kernel.dump().physical && !add_listed_loggers(search);
  add_tagged_loggers(search);
  if (must_scan) add_scanned_loggers(search);
  Loggers& found = search.found();
  found.were_scanned = must_scan;
  if (found.damaged_buffers != 0) {
    found.warnings.push_back(fmt::format(
        "{} ETW buffers were being written, or are damaged or not all in the dump. Each gives its events up to there.",
        found.damaged_buffers));
  }
  return std::move(found);
}

void read_events(const Dump& dump, const Logger& logger, const std::function<void(Event&)>& sink) {
  for (const Logger::Buffer& buffer : logger.buffers) {
    Event event{.raw_time = buffer.first_raw != kNoRawTime ? buffer.first_raw : logger.reference_raw,
                .cpu = buffer.cpu};
    walk_records(buffer_bytes(dump, logger.source, buffer), event, sink);
  }
}

}  // namespace etwlens::dump
