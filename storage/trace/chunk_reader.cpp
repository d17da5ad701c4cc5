#include "storage/trace/chunk_reader.h"

#include <algorithm>

#include "storage/chunks/damage.h"

namespace etwlens::storage {

namespace {

std::shared_ptr<const ChunkSummary> read_summary(const sqlite::Statement& row, size_t type_count) {
  ChunkSummary summary{.first_id = row.integer(0),
                       .count = row.integer<uint32_t>(2),
                       .stream = row.integer<Stream>(1),
                       .clock = {row.integer(6), row.integer(7), row.integer(8)},
                       .first_ts = row.integer(4),
                       .last_ts = row.integer(5)};
  summary.decode_lists(row.blob(9));
  const bool is_sound =
      summary.first_id > 0 && summary.first_id < INT64_MAX / 2 && summary.clock.frequency >= 1 &&
      summary.clock.frequency <= Clock::kMaxFrequency &&
      std::ranges::all_of(summary.types, [type_count](TypeCount entry) { return entry.type < type_count; });
  if (!is_sound) throw_damaged_trace();
  return std::make_shared<const ChunkSummary>(std::move(summary));
}

}  // namespace

ChunkSummaries load_chunk_summaries(sqlite::Database& database, size_t type_count, const ChunkSummaries& known) {
  ChunkSummaries summaries;
  auto next_known = known.begin();
  for (auto row = database.prepare("SELECT * FROM chunks ORDER BY first_id"); row.step();) {
    const EventId first_id = row.integer(0);
    while (next_known != known.end() && (*next_known)->first_id < first_id) ++next_known;
    const bool is_known = next_known != known.end() && (*next_known)->first_id == first_id;
    summaries.push_back(is_known ? *next_known : read_summary(row, type_count));
  }
  return summaries;
}

ChunkReader::ChunkReader(sqlite::Database& database)
    : select_headers_(database.prepare("SELECT headers FROM chunk_data WHERE first_id = ?")),
      select_body_(database.prepare("SELECT body FROM chunk_data WHERE first_id = ?")) {}

std::shared_ptr<const ChunkHeaders> ChunkReader::headers(const ChunkSummary& summary) {
  return headers_.get(summary.first_id, [&] {
    if (!select_headers_.with(summary.first_id).step()) throw_damaged_trace();
    auto unpacked = std::make_shared<const ChunkHeaders>(select_headers_.blob(0), summary);
    select_headers_.reset();
    return unpacked;
  });
}

std::shared_ptr<const ChunkBody> ChunkReader::body(const ChunkSummary& summary) {
  return bodies_.get(summary.first_id, [&] {
    if (!select_body_.with(summary.first_id).step()) throw_damaged_trace();
    auto unpacked = std::make_shared<const ChunkBody>(select_body_.blob(0), summary, *headers(summary));
    select_body_.reset();
    return unpacked;
  });
}

}  // namespace etwlens::storage
