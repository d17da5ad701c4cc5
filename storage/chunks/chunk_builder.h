#pragma once

#include <vector>

#include "storage/chunks/chunk.h"

namespace etwlens::storage {

struct EncodedChunk {
  ByteBuffer summary;
  ByteBuffer headers;
  ByteBuffer body;
};

// Gathers copies of events, in any order, until they are sealed as a chunk.
class ChunkBuilder {
 public:
  struct Row {
    int64_t raw_time = 0;
    Nanos ts = 0;
    uint64_t processor_time = 0;
    Subject subject;
    Subject writer;
    TypeId type = 0;
    uint32_t offset = 0;
    uint32_t extended_size = 0;
    uint32_t payload_size = 0;
    uint16_t cpu = 0;
    bool has_activity = false;

    size_t size() const { return (has_activity ? sizeof(Guid) : 0) + extended_size + payload_size; }
  };

  void add(const Event& event, Nanos ts, TypeId type, Subject subject);
  bool is_full() const { return rows_.size() >= kMaxChunkEvents || bytes_.size() >= kFullBytes; }
  size_t memory_bytes() const { return rows_.capacity() * sizeof(Row) + bytes_.capacity(); }
  // Keeps the memory, for the next chunk.
  void clear();

  // Events of equal time keep their order of arrival.
  void sort_by_time();
  const std::vector<Row>& rows() const { return rows_; }
  // The event again, but for its type and clock.
  Event event(const Row& row) const;

  // The rows must be sorted.
  EncodedChunk encode() const;

 private:
  static constexpr size_t kFullBytes = 1U << 20;

  std::vector<Row> rows_;
  ByteBuffer bytes_;
};

}  // namespace etwlens::storage
