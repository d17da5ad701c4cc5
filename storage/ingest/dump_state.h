#pragma once

#include "decoder/dump/tasks.h"
#include "storage/sqlite/database.h"

namespace etwlens::storage {

// Records a dump's processes, threads and modules as a rundown at `ts` would, but without events.
void record_dump_state(sqlite::Database& database, const dump::Dump& dump, const dump::Tasks& tasks, Nanos ts);

// The same after the derived tables were emptied, if the trace at `path` has a dump that can still be read.
void record_dump_state_again(sqlite::Database& database, const std::string& path);

}  // namespace etwlens::storage
