#pragma once

#include <cstdint>

#include "decoder/base/bytes.h"

// What ntdll writes for a heap snapshot: a table of stack segments and stacks, then each heap with its blocks.
namespace etwlens::heap {

// Microsoft-Windows-Heap-Snapshot carries the stream in chunks. A total follows the table, and another the last heap.
constexpr uint16_t kChunkEvent = 100;  // u32 instance, u32 sequence, u32 length, the bytes
constexpr uint16_t kTotalEvent = 200;  // u32 instance, u32 bytes sent so far
constexpr uint8_t kEventVersion = 1;
constexpr size_t kChunkSize = 16384;

// 44 million blocks of a 64-bit process.
constexpr uint64_t kMaxStreamSize = 1U << 30;

struct TableHeader {
  uint32_t segments = 0;
  uint32_t stacks = 0;
  uint16_t version = 0;
  uint16_t pointer_size = 0;

  // Each segment and stack starts with a word: a reference count, and in the top byte the number of frames.
  size_t word_size() const { return version == 1 ? 4 : 8; }
  bool is_known() const {
    return (version == 1 && (pointer_size == 4 || pointer_size == 8)) || (version == 2 && pointer_size == 8);
  }
};

constexpr size_t kFramesPerSegment = 8;
constexpr uint16_t kHeapHeaderVersion = 2;
// A block with this address and size, and no stack, ends a heap.
constexpr uint64_t kEndOfHeapAddress = 0x1234CDEF;
constexpr uint64_t kEndOfHeapSize = 0xFFFFFFFF;

// Whether a file that starts with `head` (64 bytes will do) is a raw stream, perhaps of a version that we cannot read.
// The stream has no magic number, so ask this after the formats that have one.
bool looks_like_stream(Bytes head);

}  // namespace etwlens::heap
