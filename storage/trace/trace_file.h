#pragma once

#include <vector>

#include "decoder/events/event.h"
#include "storage/sqlite/stored_format.h"
#include "storage/trace/trace_info.h"
#include "storage/trace/trace_paths.h"

// The SQLite file of one trace: its tables, and the small ones' rows.
namespace etwlens::storage {

extern const sqlite::StoredFormat kTraceFormat;

// Raise this when a fix changes what ingest derives from records. Older files are then derived again on opening.
constexpr int64_t kDerivedVersion = 1;

// Empties the derived tables, but for the rows whose records have expired and so cannot give them again.
void reset_derived_tables(sqlite::Database& database, std::optional<Nanos> whole_from);
// Those of a later version count too: they are not written over with what an older reading gives.
bool derived_tables_are_current(sqlite::Database& database);

// Neither touches `id`, `state` or `bytes`, which are not in the file.
void save_trace_info(sqlite::Database& database, const TraceInfo& info);
TraceInfo load_trace_info(sqlite::Database& database);

struct StoredType {
  EventType type;
  ByteBuffer naming;  // the extended items that name a self-describing event
};

// Types are numbered from 0 in the order of saving.
void append_type(sqlite::Database& database, size_t id, const StoredType& stored);
std::vector<StoredType> load_types(sqlite::Database& database);

}  // namespace etwlens::storage
