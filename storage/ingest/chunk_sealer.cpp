#include "storage/ingest/chunk_sealer.h"

namespace etwlens::storage {
namespace {

constexpr uint64_t kRowOverhead = 80;  // of a chunk's rows, besides their blobs

}  // namespace

ChunkSealer::ChunkSealer(sqlite::Database& database, const TypeTable& types)
    : types_(types),
      state_(database),
      stacks_(database),
      insert_summary_(database.prepare("INSERT OR REPLACE INTO chunks VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")),
      insert_data_(database.prepare("INSERT OR REPLACE INTO chunk_data VALUES(?, ?, ?)")) {}

SealedChunk ChunkSealer::seal(ChunkBuilder& pending, EventId first_id, const Clock& clock) {
  pending.sort_by_time();
  const std::vector<ChunkBuilder::Row>& rows = pending.rows();
  for (size_t index = 0; index < rows.size(); ++index) {
    const ChunkBuilder::Row& row = rows[index];
    const TypeTable::Entry& type = types_[row.type];
    const bool may_hold_stack = type.stream == Stream::kStacks || row.extended_size != 0;
    if (!type.is_state_record && !may_hold_stack) continue;
    Event event = pending.event(row);
    event.type = type.stored.type;
    if (type.is_state_record) state_.record(event, row.ts);
    stacks_.record(event, first_id + static_cast<EventId>(index), clock);
  }
  const uint64_t link_bytes = stacks_.seal(first_id);

  const EncodedChunk encoded = pending.encode();
  const SealedChunk chunk{
      .first_id = first_id,
      .stream = types_[rows.front().type].stream,
      .count = static_cast<uint32_t>(rows.size()),
      .bytes = kRowOverhead + link_bytes + encoded.summary.size() + encoded.headers.size() + encoded.body.size(),
      .first_ts = rows.front().ts,
      .last_ts = rows.back().ts};
  insert_summary_.run(first_id, chunk.stream, chunk.count, chunk.bytes, chunk.first_ts, chunk.last_ts, clock.frequency,
                      clock.origin_raw, clock.origin, encoded.summary);
  insert_data_.run(first_id, encoded.headers, encoded.body);
  pending.clear();
  return chunk;
}

}  // namespace etwlens::storage
