#include "storage/ingest/chunk_sealer.h"

namespace etwlens::storage {

ChunkSealer::ChunkSealer(sqlite::Database& database, const TypeTable& types)
    : types_(types),
      state_(database),
      stacks_(database),
      insert_summary_(database.prepare("INSERT OR REPLACE INTO chunks VALUES(?, ?, ?, ?, ?, ?, ?)")),
      insert_data_(database.prepare("INSERT OR REPLACE INTO chunk_data VALUES(?, ?, ?)")) {}

void ChunkSealer::seal(ChunkBuilder& pending, EventId first_id, uint16_t clock_id, const Clock& clock) {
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
  stacks_.seal(first_id);

  const EncodedChunk chunk = pending.encode();
  insert_summary_.run(first_id, types_[rows.front().type].stream, clock_id, rows.size(), rows.front().ts,
                      rows.back().ts, chunk.summary);
  insert_data_.run(first_id, chunk.headers, chunk.body);
  pending.clear();
}

}  // namespace etwlens::storage
