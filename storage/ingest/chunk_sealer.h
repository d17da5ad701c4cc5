#pragma once

#include "storage/chunks/chunk_builder.h"
#include "storage/ingest/stack_recorder.h"
#include "storage/ingest/state_recorder.h"
#include "storage/ingest/type_table.h"

namespace etwlens::storage {

// Writes a chunk, and every row that is derived from its events.
class ChunkSealer {
 public:
  ChunkSealer(sqlite::Database& database, const TypeTable& types);

  // `pending` is not empty. Its events get the ids from `first_id` on, in order of time.
  void seal(ChunkBuilder& pending, EventId first_id, uint16_t clock_id, const Clock& clock);

 private:
  const TypeTable& types_;
  StateRecorder state_;
  StackRecorder stacks_;
  sqlite::Statement insert_summary_;
  sqlite::Statement insert_data_;
};

}  // namespace etwlens::storage
