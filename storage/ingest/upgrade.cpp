#include "storage/ingest/upgrade.h"

#include "storage/ingest/chunk_sealer.h"
#include "storage/ingest/dump_state.h"
#include "storage/sqlite/failures.h"
#include "storage/trace/chunk_reader.h"

namespace etwlens::storage {
namespace {

// Records are kept whole, so sealing every chunk again repairs all that an older etwlens read wrongly from them.
void derive_again(sqlite::Database& database, const TraceInfo& info, const std::string& path) {
  sqlite::Transaction transaction(database);
  reset_derived_tables(database, info.whole_from);
  const TypeTable types(database);
  ChunkSealer sealer(database, types);
  ChunkReader chunks(database);
  ChunkBuilder pending;
  for (const auto& summary : load_chunk_summaries(database, types.size())) {
    const std::shared_ptr<const ChunkHeaders> headers = chunks.headers(*summary);
    const std::shared_ptr<const ChunkBody> body = chunks.body(*summary);
    for (size_t row = 0; row < summary->count; ++row) {
      const TypeId type = summary->types[headers->rows[row].type].type;
      const Event event = body->event(*headers, row, types[type].stored.type);
      pending.add(event, headers->rows[row].ts, type, types[type].subject.subject_of(event));
    }
    sealer.seal(pending, summary->first_id, summary->clock);
  }
  record_dump_state_again(database, path);
  transaction.commit();
}

}  // namespace

TraceInfo open_and_upgrade(const std::string& path) {
  sqlite::require_content(path);
  // For writing even so: SQLite must be able to roll back an upgrade that was interrupted.
  sqlite::Database database(path, sqlite::Database::Access::kReadWrite);
  kTraceFormat.migrate(database);
  database.execute("PRAGMA journal_size_limit = 0");  // so that closing empties the log that a crash left
  TraceInfo info = load_trace_info(database);
  if (!derived_tables_are_current(database)) derive_again(database, info, path);
  return info;
}

}  // namespace etwlens::storage
