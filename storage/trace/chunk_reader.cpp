#include "storage/trace/chunk_reader.h"

#include "storage/chunks/compression.h"

namespace etwlens::storage {

std::vector<ChunkSummary> load_chunk_summaries(sqlite::Database& database, size_t type_count, size_t clock_count) {
  std::vector<ChunkSummary> summaries;
  auto row = database.prepare("SELECT first_id, count, clock, first_ts, last_ts, summary FROM chunks ORDER BY 1");
  while (row.step()) {
    ChunkSummary& summary = summaries.emplace_back(ChunkSummary{.first_id = row.integer(0),
                                                                .count = row.integer<uint32_t>(1),
                                                                .clock = row.integer<uint16_t>(2),
                                                                .first_ts = row.integer(3),
                                                                .last_ts = row.integer(4)});
    summary.decode_lists(row.blob(5));
    if (summary.clock >= clock_count) throw_damaged_chunk();
    for (const TypeCount& entry : summary.types) {
      if (entry.type >= type_count) throw_damaged_chunk();
    }
  }
  return summaries;
}

ChunkReader::ChunkReader(sqlite::Database& database, const std::vector<Clock>& clocks)
    : clocks_(clocks),
      select_headers_(database.prepare("SELECT headers FROM chunk_data WHERE first_id = ?")),
      select_body_(database.prepare("SELECT body FROM chunk_data WHERE first_id = ?")) {}

std::shared_ptr<const ChunkHeaders> ChunkReader::headers(const ChunkSummary& summary) {
  return headers_.get(summary.first_id, [&] {
    if (!select_headers_.with(summary.first_id).step()) throw_damaged_chunk();
    auto unpacked = std::make_shared<const ChunkHeaders>(select_headers_.blob(0), summary, clocks_[summary.clock]);
    select_headers_.reset();
    return unpacked;
  });
}

std::shared_ptr<const ChunkBody> ChunkReader::body(const ChunkSummary& summary) {
  return bodies_.get(summary.first_id, [&] {
    if (!select_body_.with(summary.first_id).step()) throw_damaged_chunk();
    auto unpacked = std::make_shared<const ChunkBody>(select_body_.blob(0), summary, *headers(summary));
    select_body_.reset();
    return unpacked;
  });
}

}  // namespace etwlens::storage
