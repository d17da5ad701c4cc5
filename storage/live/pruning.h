#pragma once

#include "storage/sqlite/database.h"
#include "storage/trace/trace_info.h"

// Deletes what outlived the events that needed it. Both read much of the trace's index, so call them seldom.
namespace etwlens::storage {

// Processes, threads and modules that have ended, and that no event which is still held can be about.
void prune_state(sqlite::Database& database, const TraceInfo& info);

// Frames and stack keys that no link refers to.
void prune_stacks(sqlite::Database& database);

}  // namespace etwlens::storage
