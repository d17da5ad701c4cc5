#include "decoder/writers/heap_writer.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "decoder/base/byte_writer.h"
#include "decoder/base/error.h"
#include "decoder/events/providers.h"
#include "decoder/heap/stream_layout.h"

namespace etwlens::writers {
namespace {

constexpr uint64_t kSegmentIdStep = 0x50;

void write_word(ByteWriter& out, const heap::TableHeader& table, size_t frames) {
  out.u8(1).fill(table.word_size() - 2).u8(static_cast<uint8_t>(frames));
}

// Stacks share equal segments, as ntdll's do.
void write_table(ByteWriter& out, heap::TableHeader table, const std::vector<HeapStack>& stacks) {
  const size_t width = table.pointer_size;
  std::map<std::vector<uint64_t>, uint64_t> segment_ids;
  ByteWriter segment_part;
  ByteWriter stack_part;
  for (const HeapStack& stack : stacks) {
    write_word(stack_part, table, stack.frames.size());
    stack_part.pointer(stack.id, width);
    for (std::span rest(stack.frames); !rest.empty();) {
      const auto frames = rest.first(std::min(rest.size(), heap::kFramesPerSegment));
      rest = rest.subspan(frames.size());
      const auto [segment, is_new] =
          segment_ids.try_emplace({frames.begin(), frames.end()}, (segment_ids.size() + 1) * kSegmentIdStep);
      stack_part.pointer(segment->second, width);
      if (!is_new) continue;
      write_word(segment_part, table, frames.size());
      segment_part.pointer(segment->second, width);
      for (const uint64_t frame : frames) segment_part.pointer(frame, width);
    }
  }
  table.segments = static_cast<uint32_t>(segment_ids.size());
  table.stacks = static_cast<uint32_t>(stacks.size());
  out.write(table).bytes(segment_part.view()).bytes(stack_part.view());
}

void write_heap(ByteWriter& out, const HeapContent& content, uint8_t width) {
  out.u16(heap::kHeapHeaderVersion).u16(width).fill(width - size_t{4});
  out.pointer(content.handle, width).pointer(content.committed, width).pointer(content.reserved, width);
  for (const HeapBlock& block : content.blocks) {
    out.pointer(block.address, width).pointer(block.stack_id, width).pointer(block.size, width);
  }
  out.pointer(heap::kEndOfHeapAddress, width).pointer(0, width).pointer(heap::kEndOfHeapSize, width);
}

}  // namespace

HeapStream write_heap_stream(const std::vector<HeapStack>& stacks, const std::vector<HeapContent>& heaps,
                             uint8_t pointer_size, uint16_t table_version) {
  ByteWriter out;
  write_table(out, {.version = table_version, .pointer_size = pointer_size}, stacks);
  const size_t table_size = out.size();
  for (const HeapContent& content : heaps) write_heap(out, content, pointer_size);
  return {out.take(), table_size};
}

void write_snapshot_events(const ByteSource& stream, const SnapshotOrigin& origin,
                           const std::function<void(const OwnedEvent&)>& sink, uint64_t table_size) {
  if (stream.size() > heap::kMaxStreamSize) {
    throw Error(ErrorCode::kTooLarge, fmt::format("The heap stream is larger than {} bytes.", heap::kMaxStreamSize),
                "Take the snapshot earlier, while the process has fewer blocks.");
  }
  const auto emit = [&](uint16_t id, ByteWriter& payload) {
    sink(manifest_event(origin.at, providers::kHeapSnapshot, id, heap::kEventVersion, payload.take())
             .written_by(origin.pid, origin.tid));
  };
  uint32_t sequence = 0;
  uint64_t offset = 0;
  for (const uint64_t end : {table_size, stream.size()}) {
    if (end == 0) continue;
    for (; offset < end; offset = std::min(end, offset + heap::kChunkSize)) {
      const ByteBuffer chunk = stream.read(offset, std::min<uint64_t>(heap::kChunkSize, end - offset));
      emit(heap::kChunkEvent,
           ByteWriter().u32(origin.instance).u32(sequence++).u32(static_cast<uint32_t>(chunk.size())).bytes(chunk));
    }
    emit(heap::kTotalEvent, ByteWriter().u32(origin.instance).u32(static_cast<uint32_t>(end)));
  }
}

std::vector<OwnedEvent> snapshot_events(const HeapStream& stream, const SnapshotOrigin& origin) {
  std::vector<OwnedEvent> events;
  const auto keep = [&events](const OwnedEvent& event) { events.push_back(event); };
  write_snapshot_events(MemorySource(stream.bytes), origin, keep, stream.table_size);
  return events;
}

}  // namespace etwlens::writers
