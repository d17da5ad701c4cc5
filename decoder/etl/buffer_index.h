#pragma once

#include <map>
#include <string>
#include <vector>

#include "decoder/etl/logfile_header.h"

namespace etwlens::etl {

// 256 GB of 64 KiB buffers. The index takes 16 bytes for each.
constexpr size_t kMaxBuffers = 4U << 20;
// How many times its size a compressed file may expand to, beyond one buffer. Real files reach about 20.
constexpr uint64_t kMaxExpansion = 1000;

struct BufferPlace {
  uint64_t offset = 0;
  int64_t sequence = 0;
};

// Where a file's buffers are, found by stepping from one buffer header to the next.
struct BufferIndex {
  // Throws if the file passes a limit above, or is compressed in a way that we cannot expand.
  static BufferIndex build(const ByteSource& file, const LogfileHeader& header);

  // Oldest first. The buffer at offset 0, which holds the logfile header, is not among them.
  std::map<uint16_t, std::vector<BufferPlace>> by_cpu;
  size_t count = 0;
  uint64_t unreadable = 0;  // buffers that are damaged, zeroed, cut or missing
  std::vector<std::string> warnings;
};

}  // namespace etwlens::etl
