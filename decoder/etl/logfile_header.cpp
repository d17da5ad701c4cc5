#include "decoder/etl/logfile_header.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/byte_cursor.h"
#include "decoder/base/error.h"

namespace etwlens::etl {
namespace {

constexpr size_t kFixedPartSize =
    sizeof(BufferHeader) + sizeof(SystemHeader) + sizeof(LogfileHead) + 16 + kTimeZoneSize + sizeof(LogfileTail);
constexpr int64_t kFileTimeFrequency = 10'000'000;
constexpr int64_t kHertzPerMegahertz = 1'000'000;

FileTime known_or_zero(int64_t ticks) {
  return ticks > 0 && FileTime{ticks}.is_valid() ? FileTime{ticks} : FileTime{};
}

// A plain file states the size twice. If the two differ, the right one leads to a buffer of that size.
uint32_t choose_buffer_size(const ByteSource& file, const LogfileHead& head, const BufferHeader& first) {
  const auto is_possible = [](uint32_t size) { return size >= kFixedPartSize && size <= kMaxBufferSize; };
  const auto leads_on = [&file](uint32_t size) {
    const ByteBuffer next = file.read(size, sizeof(size));
    return next.size() == sizeof(size) && load<uint32_t>(next.data()) == size;
  };
  const bool is_plain = (head.mode & LogfileHead::kCompressed) == 0;
  if (is_plain && is_possible(first.size) && leads_on(first.size)) return first.size;
  return is_possible(head.buffer_size) ? head.buffer_size : kMaxBufferSize;
}

void set_clock(const LogfileHead& head, const LogfileTail& tail, LogfileHeader& header) {
  header.clock_type = tail.clock_type;
  switch (tail.clock_type) {
    case ClockType::kPerformanceCounter: header.frequency = tail.frequency; break;
    case ClockType::kSystemTime: header.frequency = kFileTimeFrequency; break;
    case ClockType::kCpuCycles: header.frequency = head.cpu_mhz * kHertzPerMegahertz; break;
    default:
      header.clock_type = ClockType::kPerformanceCounter;
      header.frequency = tail.frequency;
      header.warnings.push_back(fmt::format("The header names an unknown clock ({}), so times may be wrong.",
                                            static_cast<uint32_t>(tail.clock_type)));
  }
  if (header.frequency < 1 || header.frequency > Clock::kMaxFrequency) {
    header.frequency = kFileTimeFrequency;
    header.warnings.emplace_back(
        "The header gives no valid clock rate. 10 MHz was assumed, so durations may be wrong.");
  }
}

// System time is the date itself, and the other clocks count from about the boot.
void estimate_start(LogfileHeader& header) {
  if (header.clock_type == ClockType::kSystemTime) {
    header.start = known_or_zero(header.start_raw);
  } else if (header.boot.ticks != 0) {
    header.start = header.boot.plus(Clock{.frequency = header.frequency}.to_nanos(header.start_raw));
  }
  header.warnings.emplace_back(
      header.start.ticks != 0 ? "The header gives no valid start time, so dates are estimated from the clock."
                              : "The header gives no valid start time, so only times since the start have meaning.");
}

}  // namespace

bool looks_like_etl(Bytes head) {
  if (head.size() < sizeof(BufferHeader) + sizeof(KernelPrefix)) return false;
  const auto prefix = load<KernelPrefix>(&head[sizeof(BufferHeader)]);
  return load<BufferHeader>(head.data()).type == BufferHeader::kHeaderType && prefix.marker == kEventMarker &&
         (prefix.header_type == HeaderType::kSystem32 || prefix.header_type == HeaderType::kSystem64) &&
         prefix.group == 0 && prefix.opcode == 0;
}

void refuse_lookalike(Bytes head) {
  if (!as_text(head).starts_with("RlFs")) return;
  throw Error(ErrorCode::kUnreadable,
              "The file starts with RlFs: it is the backing store of a real-time session, not a trace log.",
              "Record the session to a file with wpr, xperf or logman, and import that.");
}

LogfileHeader LogfileHeader::read(const ByteSource& file) {
  const ByteBuffer bytes = file.read(0, kFixedPartSize);
  refuse_lookalike(bytes);
  if (!looks_like_etl(bytes)) {
    throw Error(ErrorCode::kUnreadable, "The file does not start with the header of an .etl file.",
                "Import a trace that wpr, xperf, logman or PerfView wrote.");
  }
  ByteCursor cursor(bytes, "The header of the .etl file");
  const auto first = cursor.read<BufferHeader>();
  const CompactHeader record = cursor.read<SystemHeader>().compact;
  const uint8_t width = record.prefix.header_type == HeaderType::kSystem32 ? 4 : 8;
  const auto head = cursor.read<LogfileHead>();
  cursor.skip(size_t{2} * width + kTimeZoneSize);
  const auto tail = cursor.read<LogfileTail>();

  LogfileHeader header;
  header.buffer_size = choose_buffer_size(file, head, first);
  header.mode = head.mode;
  if (header.has_mode(LogfileHead::kCompressed)) header.compression = Compression{static_cast<uint16_t>(first.state)};
  header.buffers_written = head.buffers_written;
  header.was_closed = head.end_time != 0 && head.buffers_written != 0;
  header.events_lost = head.events_lost;
  header.buffers_lost = tail.buffers_lost;
  header.os_build = head.os_build;
  header.cpus = head.cpus;
  header.pointer_size =
      head.pointer_size == 4 || head.pointer_size == 8 ? static_cast<uint8_t>(head.pointer_size) : width;
  header.start_raw = record.time;
  header.start = known_or_zero(tail.start_time);
  header.boot = known_or_zero(tail.boot_time);
  set_clock(head, tail, header);
  if (header.start.ticks == 0) estimate_start(header);
  return header;
}

}  // namespace etwlens::etl
