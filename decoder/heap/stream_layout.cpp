#include "decoder/heap/stream_layout.h"

namespace etwlens::heap {
namespace {

constexpr uint16_t kLastLikelyVersion = 15;

}  // namespace

bool looks_like_stream(Bytes head) {
  if (head.size() < sizeof(TableHeader) + sizeof(uint64_t)) return false;
  const auto table = load<TableHeader>(head.data());
  constexpr uint64_t kMaxEntries = kMaxStreamSize / sizeof(TableHeader);
  if (table.version == 0 || table.version > kLastLikelyVersion || table.segments > kMaxEntries ||
      table.stacks > kMaxEntries || (table.pointer_size != 4 && table.pointer_size != 8)) {
    return false;
  }
  if (!table.is_known()) return true;
  const Bytes first = head.subspan(sizeof(TableHeader));
  if (table.segments == 0) {
    return load<uint16_t>(first.data()) == kHeapHeaderVersion && load<uint16_t>(&first[2]) == table.pointer_size;
  }
  const size_t frames = first[table.word_size() - 1];
  return frames >= 1 && frames <= kFramesPerSegment;
}

}  // namespace etwlens::heap
