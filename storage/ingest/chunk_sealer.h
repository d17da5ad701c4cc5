#pragma once

#include "storage/chunks/chunk_builder.h"
#include "storage/ingest/stack_recorder.h"
#include "storage/ingest/state_recorder.h"
#include "storage/ingest/type_table.h"

namespace etwlens::storage {

struct SealedChunk {
  EventId first_id = 0;
  Stream stream{};
  uint32_t count = 0;
  uint64_t bytes = 0;  // that deleting it would free
  Nanos first_ts = 0;
  Nanos last_ts = 0;
};

// Writes a chunk, and every row that is derived from its events.
class ChunkSealer {
 public:
  ChunkSealer(sqlite::Database& database, const TypeTable& types);

  // `pending` is not empty. Its events get the ids from `first_id` on, in order of time.
  SealedChunk seal(ChunkBuilder& pending, EventId first_id, const Clock& clock);

  StackRecorder& stacks() { return stacks_; }

 private:
  const TypeTable& types_;
  StateRecorder state_;
  StackRecorder stacks_;
  sqlite::Statement insert_summary_;
  sqlite::Statement insert_data_;
};

}  // namespace etwlens::storage
