#pragma once

#include <vector>

#include "decoder/base/time.h"
#include "decoder/events/event.h"
#include "decoder/events/subject.h"
#include "storage/chunks/streams.h"
#include "storage/ids.h"

// A chunk is a few thousand events of one stream and one clock, sorted by time and stored as three blobs, so that a
// reader unpacks no more than it needs. docs/storage.md gives the layout.
namespace etwlens::storage {

constexpr uint8_t kChunkFormat = 1;
constexpr size_t kMaxChunkEvents = 4096;

using events::Subject;

struct TypeCount {
  TypeId type = 0;
  uint32_t count = 0;
};

struct Sighting {
  Subject subject;
  Nanos first_ts = 0;
  uint32_t count = 0;  // of the chunk's events
};

// What is in a chunk. Every chunk's summary is in memory while its trace is open.
struct ChunkSummary {
  EventId first_id = 0;
  uint32_t count = 0;
  Stream stream{};
  Clock clock;
  Nanos first_ts = 0;
  Nanos last_ts = 0;
  std::vector<TypeCount> types;
  std::vector<Sighting> subjects;

  EventId last_id() const { return first_id + count - 1; }
  void decode_lists(Bytes blob);
};

// Enough to filter, order and count.
struct ChunkHeaders {
  struct Row {
    int64_t raw_time = 0;
    Nanos ts = 0;
    uint16_t type = 0;     // in ChunkSummary::types
    uint16_t subject = 0;  // in ChunkSummary::subjects
    uint16_t writer = 0;   // in `writers`
    uint16_t cpu = 0;
  };

  ChunkHeaders(Bytes blob, const ChunkSummary& summary);

  std::vector<Subject> writers;
  std::vector<Row> rows;
};

// The rest of each record.
class ChunkBody {
 public:
  ChunkBody(Bytes blob, const ChunkSummary& summary, const ChunkHeaders& headers);

  // The record as it arrived. It borrows from this body.
  Event event(const ChunkHeaders& headers, size_t row, const EventType& type) const;

 private:
  struct Row {
    uint64_t processor_time = 0;
    uint32_t offset = 0;  // of the activity id, if any, the extended items and the payload
    uint32_t extended_size = 0;
    uint32_t payload_size = 0;
    bool has_activity = false;

    uint64_t size() const { return (has_activity ? sizeof(Guid) : 0) + uint64_t{extended_size} + payload_size; }
  };

  ByteBuffer bytes_;
  std::vector<Row> rows_;
};

}  // namespace etwlens::storage
