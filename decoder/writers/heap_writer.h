#pragma once

#include <functional>
#include <vector>

#include "decoder/base/byte_source.h"
#include "decoder/writers/owned_event.h"

namespace etwlens::writers {

struct HeapBlock {
  uint64_t address = 0;
  uint64_t size = 0;
  uint64_t stack_id = 0;  // 0 for none
};

struct HeapStack {
  uint64_t id = 0;
  std::vector<uint64_t> frames;  // from 1 to 192, innermost first
};

struct HeapContent {
  uint64_t handle = 0;
  uint64_t committed = 0;
  uint64_t reserved = 0;
  std::vector<HeapBlock> blocks;
};

struct HeapStream {
  ByteBuffer bytes;
  size_t table_size = 0;
};

// A snapshot as ntdll serialises it.
HeapStream write_heap_stream(const std::vector<HeapStack>& stacks, const std::vector<HeapContent>& heaps,
                             uint8_t pointer_size = 8, uint16_t table_version = 1);

// Who writes a snapshot's events, and when. All of them get the same time.
struct SnapshotOrigin {
  At at;
  uint32_t pid = kNoId;
  uint32_t tid = kNoId;
  uint32_t instance = 1;
};

// Turns a raw stream into the Heap-Snapshot events that carry it, without reading it whole. The total that Windows
// sends after the stack table is left out unless `table_size` is given. Throws past heap::kMaxStreamSize.
void write_snapshot_events(const ByteSource& stream, const SnapshotOrigin& origin,
                           const std::function<void(const OwnedEvent&)>& sink, uint64_t table_size = 0);
std::vector<OwnedEvent> snapshot_events(const HeapStream& stream, const SnapshotOrigin& origin);

}  // namespace etwlens::writers
