#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "decoder/base/time.h"
#include "decoder/etl/layout.h"
#include "decoder/writers/etl_record.h"
#include "decoder/writers/owned_event.h"

namespace etwlens::writers {

// With the defaults, raw time counts 100 ns units from the trace's start.
struct EtlOptions {
  FileTime start = {134'116'992'000'000'000};  // 2026-01-01
  int64_t start_raw = 0;
  etl::ClockType clock = etl::ClockType::kPerformanceCounter;
  int64_t frequency = 10'000'000;  // of the performance counter
  uint32_t cpu_mhz = 3000;
  FileTime boot;  // zero for unknown

  uint32_t os_build = 26100;
  uint32_t cpus = 4;
  uint8_t pointer_size = 8;
  std::string logger_name = "etwlens";
  uint32_t events_lost = 0;
  uint32_t buffers_lost = 0;

  uint32_t buffer_size = 64 << 10;
  bool compressed = false;
  bool relogged = false;
  // Above zero, the log is circular and keeps this many buffers besides the first. It is then never compressed.
  uint32_t circular_buffers = 0;
};

// Writes an .etl file as Windows does, holding one buffer for each processor. It adds the logfile header record itself.
class EtlWriter {
 public:
  // Buffers come in file order, except that a circular log wraps and finish() writes the first one again.
  using Sink = std::function<void(uint64_t offset, Bytes buffer)>;

  EtlWriter(EtlOptions options, Sink sink);

  // Each processor's events must come in time order. Throws if the event does not fit in a buffer.
  void write(const Event& event, HeaderKind kind = HeaderKind::kFitting);
  // Until this is called, the file looks as if it were still being recorded.
  void finish();

  uint64_t size() const { return size_; }

 private:
  void flush(uint16_t cpu, ByteWriter& records);
  ByteBuffer header_record(bool closed) const;
  ByteBuffer first_buffer(bool closed) const;
  FileTime end_time() const;

  EtlOptions options_;
  Sink sink_;
  std::map<uint16_t, ByteWriter> records_by_cpu_;
  ByteWriter record_;
  uint32_t buffers_written_ = 1;
  uint64_t size_ = 0;
  int64_t last_raw_time_;
};

// A sink that builds the file in `file`.
EtlWriter::Sink into_memory(ByteBuffer& file);

// A whole file of `events`, which are sorted by time first.
ByteBuffer write_etl(std::vector<OwnedEvent> events, const EtlOptions& options = {});

}  // namespace etwlens::writers
