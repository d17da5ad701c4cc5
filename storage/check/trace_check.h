#pragma once

#include "storage/sqlite/database.h"
#include "storage/trace/trace_info.h"

namespace etwlens::storage {

// Decodes every chunk and stack of a trace file, and compares them with their summaries and with the trace's counts.
// Throws Error at the first fault.
TraceInfo check_trace_contents(sqlite::Database& file);

}  // namespace etwlens::storage
