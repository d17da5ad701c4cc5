#pragma once

#include <string>
#include <vector>

#include "decoder/base/byte_source.h"
#include "decoder/base/time.h"
#include "decoder/etl/layout.h"

namespace etwlens::etl {

// Whether a file that starts with `head` (80 bytes or more) is an .etl file.
bool looks_like_etl(Bytes head);
// Throws if `head` starts another format that Windows also names .etl, and says which.
void refuse_lookalike(Bytes head);

// What the first record says of its file, with values that cannot be right replaced.
struct LogfileHeader {
  // Throws if the file is not an .etl file, or ends inside this record.
  static LogfileHeader read(const ByteSource& file);

  bool has_mode(uint32_t flag) const { return (mode & flag) != 0; }

  uint32_t buffer_size = 0;
  uint32_t mode = 0;
  Compression compression{};
  uint32_t buffers_written = 0;
  bool was_closed = false;
  uint32_t events_lost = 0;
  uint32_t buffers_lost = 0;

  uint32_t os_build = 0;
  uint32_t cpus = 0;
  uint8_t pointer_size = 0;

  ClockType clock_type{};
  int64_t frequency = 0;
  int64_t start_raw = 0;
  FileTime start;  // zero if unknown
  FileTime boot;   // likewise

  std::vector<std::string> warnings;  // one for each replaced value
};

}  // namespace etwlens::etl
