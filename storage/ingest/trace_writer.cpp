#include "storage/ingest/trace_writer.h"

#include "storage/trace/own_files.h"

namespace etwlens::storage {
namespace {

// No journal: a file that was not finished is thrown away whole.
sqlite::Database create_trace_file(const std::string& path) {
  sqlite::Database database(path, sqlite::Database::Access::kCreate);
  database.execute("PRAGMA page_size = 8192; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF");
  kTraceFormat.migrate(database);
  database.execute("PRAGMA cache_size = -16384; PRAGMA synchronous = FULL; BEGIN");
  reset_derived_tables(database, std::nullopt);
  return database;
}

}  // namespace

TraceWriter::TraceWriter(const std::string& path, const TraceLabel& label, const RecordingInfo& recording)
    : dump_path_(dump_file_path(path)),
      images_folder_(own_images_folder(path)),
      database_(create_trace_file(path)),
      info_{.name = label.name,
            .kind = label.kind,
            .session = label.session,
            .made_up = label.made_up,
            .is_always_on = label.is_always_on,
            .is_by_hand = label.is_by_hand && !label.is_always_on,
            .revision = label.revision,
            .start = recording.start,
            .os_build = recording.os_build,
            .cpus = recording.cpus,
            .pointer_size = recording.pointer_size,
            .facts = label.facts},
      ingest_(database_, info_, recording.clocks) {}

void TraceWriter::finish(const RecordingOutcome& outcome) {
  ingest_.seal_all();
  if (outcome.events_lost != 0 || outcome.buffers_lost != 0) {
    info_.losses.push_back({.events = outcome.events_lost, .buffers = outcome.buffers_lost});
  }
  info_.warnings = outcome.warnings;
  save_trace_info(database_, info_);
  database_.execute("COMMIT");
  if (!info_.session.empty()) database_.execute("PRAGMA journal_mode = WAL");
}

}  // namespace etwlens::storage
