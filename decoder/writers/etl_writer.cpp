#include "decoder/writers/etl_writer.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "decoder/base/error.h"
#include "decoder/events/providers.h"
#include "decoder/writers/xpress_compressor.h"

namespace etwlens::writers {
namespace {

using etl::BufferHeader;
using etl::LogfileHead;

constexpr uint32_t kShortFirstBufferUnit = 512;
constexpr uint32_t kTimerResolution = 156'250;
constexpr uint32_t kFlushedState = 3;
constexpr uint32_t kSystemPid = 4;

uint32_t log_mode(const EtlOptions& options) {
  return (options.circular_buffers > 0 ? LogfileHead::kCircular : LogfileHead::kSequential) |
         (options.compressed ? LogfileHead::kCompressed : 0) | (options.relogged ? LogfileHead::kRelogged : 0);
}

BufferHeader buffer_header(Bytes records, uint32_t size) {
  const auto used = static_cast<uint32_t>(sizeof(BufferHeader) + records.size());
  return {.size = size, .saved_offset = used, .state = kFlushedState, .used = used, .flags = BufferHeader::kWideCpu};
}

ByteBuffer assemble(const BufferHeader& header, Bytes body) {
  ByteWriter out;
  out.write(header).bytes(body);
  return out.fill(header.size - out.size(), etl::kPadding).take();
}

}  // namespace

EtlWriter::EtlWriter(EtlOptions options, Sink sink)
    : options_(std::move(options)), sink_(std::move(sink)), last_raw_time_(options_.start_raw) {
  if (options_.circular_buffers > 0) options_.compressed = false;
  const ByteBuffer first = first_buffer(false);
  sink_(0, first);
  size_ = first.size();
}

void EtlWriter::write(const Event& event, HeaderKind kind) {
  record_.clear();
  write_record(record_, event, kind);
  record_.align(etl::kRecordAlignment);
  const size_t room = options_.buffer_size - sizeof(BufferHeader);
  if (record_.size() > room) {
    throw Error(ErrorCode::kTooLarge, fmt::format("An event of {} bytes does not fit in a buffer.", record_.size()),
                "Choose a larger buffer size.");
  }
  ByteWriter& records = records_by_cpu_[event.cpu];
  if (records.size() + record_.size() > room) flush(event.cpu, records);
  records.bytes(record_.view());
  last_raw_time_ = std::max(last_raw_time_, event.raw_time);
}

void EtlWriter::finish() {
  for (auto& [cpu, records] : records_by_cpu_) flush(cpu, records);
  records_by_cpu_.clear();
  sink_(0, first_buffer(true));
}

void EtlWriter::flush(uint16_t cpu, ByteWriter& records) {
  BufferHeader header = buffer_header(records.view(), options_.buffer_size);
  header.sequence = buffers_written_;
  header.processor = cpu;
  const ByteBuffer packed = options_.compressed ? compress_xpress(records.view()) : ByteBuffer();
  if (options_.compressed && packed.size() < records.size()) {
    header.size = static_cast<uint32_t>(sizeof(BufferHeader) + packed.size());
    header.flags |= BufferHeader::kCompressed;
  }
  const uint32_t ring = options_.circular_buffers;
  const uint64_t offset = ring == 0 ? size_ : uint64_t{1 + (buffers_written_ - 1) % ring} * options_.buffer_size;
  sink_(offset, assemble(header, header.is_compressed() ? Bytes(packed) : records.view()));
  size_ = std::max(size_, offset + header.size);
  ++buffers_written_;
  records.clear();
}

FileTime EtlWriter::end_time() const {
  int64_t frequency = options_.frequency;
  if (options_.clock == etl::ClockType::kSystemTime) frequency = Clock().frequency;
  if (options_.clock == etl::ClockType::kCpuCycles) frequency = int64_t{options_.cpu_mhz} * 1'000'000;
  const Clock clock{std::clamp<int64_t>(frequency, 1, Clock::kMaxFrequency), options_.start_raw};
  return options_.start.plus(clock.to_nanos(last_raw_time_));
}

ByteBuffer EtlWriter::header_record(bool closed) const {
  const std::array<uint8_t, 4> plain_versions = {10, 0, 1, 5};
  const std::array<uint8_t, 4> compressed_versions = {10, 0, 2, 0};
  ByteWriter payload;
  payload.write(LogfileHead{.buffer_size = options_.buffer_size,
                            .versions = options_.compressed ? compressed_versions : plain_versions,
                            .os_build = options_.os_build,
                            .cpus = options_.cpus,
                            .end_time = closed ? end_time().ticks : 0,
                            .timer_resolution = kTimerResolution,
                            .mode = log_mode(options_),
                            .buffers_written = closed ? buffers_written_ : 0,
                            .start_buffers = 1,
                            .pointer_size = options_.pointer_size,
                            .events_lost = options_.events_lost,
                            .cpu_mhz = options_.cpu_mhz});
  payload.fill(size_t{2} * options_.pointer_size + etl::kTimeZoneSize);
  payload.write(etl::LogfileTail{options_.boot.ticks, options_.frequency, options_.start.ticks, options_.clock,
                                 options_.buffers_lost});
  payload.utf16_string(options_.logger_name).utf16_string("");

  const At at{.time = options_.start_raw, .pointer_size = options_.pointer_size};
  ByteWriter record;
  write_record(record, classic_event(at, providers::kEventTrace, 0, 2, payload.take()).written_by(kSystemPid, kNoId),
               HeaderKind::kSystem);
  return record.align(etl::kRecordAlignment).take();
}

ByteBuffer EtlWriter::first_buffer(bool closed) const {
  const ByteBuffer record = header_record(closed);
  BufferHeader header = buffer_header(record, options_.buffer_size);
  if (header.used > options_.buffer_size) {
    throw Error(ErrorCode::kInvalidArgument, "The logfile header does not fit in a buffer.",
                "Choose a larger buffer size.");
  }
  header.type = BufferHeader::kHeaderType;
  if (options_.compressed) {
    header.size = std::min(header.size, static_cast<uint32_t>(align_up(header.used, kShortFirstBufferUnit)));
    header.state = static_cast<uint32_t>(etl::Compression::kXpress);
  }
  return assemble(header, record);
}

EtlWriter::Sink into_memory(ByteBuffer& file) {
  return [&file](uint64_t offset, Bytes buffer) {
    file.resize(std::max<size_t>(file.size(), offset + buffer.size()));
    std::copy(buffer.begin(), buffer.end(), &file[offset]);
  };
}

ByteBuffer write_etl(std::vector<OwnedEvent> events, const EtlOptions& options) {
  std::stable_sort(events.begin(), events.end(),
                   [](const Event& a, const Event& b) { return a.raw_time < b.raw_time; });
  ByteBuffer file;
  EtlWriter writer(options, into_memory(file));
  for (const Event& event : events) writer.write(event);
  writer.finish();
  return file;
}

}  // namespace etwlens::writers
