#include "storage/ingest/trace_writer.h"

#include <algorithm>

namespace etwlens::storage {
namespace {

// Reached only by a recording of many files with a clock each.
constexpr size_t kMaxPendingBytes = size_t{48} << 20;

// No journal: a file that was not finished is thrown away whole.
sqlite::Database create_trace_file(const std::string& path) {
  sqlite::Database database(path, sqlite::Database::Access::kCreate);
  database.execute("PRAGMA page_size = 8192; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF");
  kTraceFormat.migrate(database);
  database.execute("PRAGMA cache_size = -16384; PRAGMA synchronous = FULL; BEGIN");
  reset_derived_tables(database);
  return database;
}

}  // namespace

TraceWriter::TraceWriter(const std::string& path, const TraceLabel& label, const RecordingInfo& recording)
    : database_(create_trace_file(path)),
      info_{.name = label.name,
            .kind = label.kind,
            .made_up = label.made_up,
            .start = recording.start,
            .os_build = recording.os_build,
            .cpus = recording.cpus,
            .pointer_size = recording.pointer_size},
      clocks_(recording.clocks),
      types_(database_),
      sealer_(database_, types_),
      pending_(clocks_.size()) {
  save_clocks(database_, clocks_);
}

void TraceWriter::add(const Event& event) {
  const TypeId type_id = types_.id_of(event);
  const TypeTable::Entry& type = types_[type_id];
  ChunkBuilder& pending = pending_.at(event.clock)[static_cast<size_t>(type.stream)];
  const Nanos ts = clocks_[event.clock].to_nanos(event.raw_time);
  info_.first_ts = std::min(info_.first_ts, ts);
  info_.last_ts = std::max(info_.last_ts, ts);

  pending_bytes_ -= pending.memory_bytes();
  pending.add(event, ts, type_id, type.subject.subject_of(event));
  pending_bytes_ += pending.memory_bytes();
  if (pending.is_full()) seal(pending, event.clock);
  if (pending_bytes_ > kMaxPendingBytes) seal_all();
}

void TraceWriter::finish(const RecordingOutcome& outcome) {
  seal_all();
  info_.events_lost = outcome.events_lost;
  info_.buffers_lost = outcome.buffers_lost;
  info_.warnings = outcome.warnings;
  save_trace_info(database_, info_);
  database_.execute("COMMIT");
}

void TraceWriter::seal(ChunkBuilder& pending, uint16_t clock) {
  const auto first_id = static_cast<EventId>(info_.events + 1);
  info_.events += pending.rows().size();
  sealer_.seal(pending, first_id, clock, clocks_[clock]);
}

void TraceWriter::seal_all() {
  for (size_t clock = 0; clock < pending_.size(); ++clock) {
    for (ChunkBuilder& pending : pending_[clock]) {
      if (!pending.rows().empty()) seal(pending, static_cast<uint16_t>(clock));
      pending = {};
    }
  }
  pending_bytes_ = 0;
}

}  // namespace etwlens::storage
