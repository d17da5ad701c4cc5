#pragma once

#include <memory>
#include <vector>

#include "storage/chunks/chunk.h"
#include "storage/lru_cache.h"
#include "storage/sqlite/database.h"

namespace etwlens::storage {

// In order of id. The counts are for checking what the summaries refer to.
std::vector<ChunkSummary> load_chunk_summaries(sqlite::Database& database, size_t type_count, size_t clock_count);

// Unpacks chunks on demand and keeps the latest, so that a join does not unpack one again for each row. No read stays
// open between calls.
class ChunkReader {
 public:
  ChunkReader(sqlite::Database& database, const std::vector<Clock>& clocks);

  std::shared_ptr<const ChunkHeaders> headers(const ChunkSummary& summary);
  std::shared_ptr<const ChunkBody> body(const ChunkSummary& summary);

 private:
  const std::vector<Clock>& clocks_;
  sqlite::Statement select_headers_;
  sqlite::Statement select_body_;
  LruCache<EventId, const ChunkHeaders> headers_{64};  // about 100 KB each
  LruCache<EventId, const ChunkBody> bodies_{24};      // up to about 1 MB each
};

}  // namespace etwlens::storage
