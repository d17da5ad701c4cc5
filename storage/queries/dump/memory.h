#pragma once

#include <optional>
#include <vector>

#include "decoder/dump/dump.h"
#include "storage/trace/trace_reader.h"

namespace etwlens::storage {

constexpr uint64_t kMaxDumpReadBytes = 1 << 20;

struct DumpMemoryQuery {
  dump::AddressRange range;     // of at most kMaxDumpReadBytes
  std::optional<uint32_t> pid;  // whose page tables to use
  bool physical = false;
};

// Bytes, or a span that lacks them for one reason.
struct DumpMemoryPiece {
  dump::AddressRange range;
  ByteBuffer bytes;
  std::optional<dump::Absence> absence;
};

// The pieces cover the range, in order.
std::vector<DumpMemoryPiece> read_dump_memory(TraceReader& reader, const DumpMemoryQuery& query);

}  // namespace etwlens::storage
