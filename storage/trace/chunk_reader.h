#pragma once

#include <memory>
#include <vector>

#include "storage/chunks/chunk.h"
#include "storage/lru_cache.h"
#include "storage/sqlite/database.h"

namespace etwlens::storage {

using ChunkSummaries = std::vector<std::shared_ptr<const ChunkSummary>>;

// In order of id. Those among `known` are not read again. `type_count` is for checking what they refer to.
ChunkSummaries load_chunk_summaries(sqlite::Database& database, size_t type_count, const ChunkSummaries& known = {});

// Unpacks chunks on demand and keeps the latest, so that a join does not unpack one again for each row. No read stays
// open between calls.
class ChunkReader {
 public:
  explicit ChunkReader(sqlite::Database& database);

  std::shared_ptr<const ChunkHeaders> headers(const ChunkSummary& summary);
  std::shared_ptr<const ChunkBody> body(const ChunkSummary& summary);

 private:
  sqlite::Statement select_headers_;
  sqlite::Statement select_body_;
  LruCache<EventId, const ChunkHeaders> headers_{64};  // about 100 KB each
  LruCache<EventId, const ChunkBody> bodies_{24};      // up to about 1 MB each
};

}  // namespace etwlens::storage
