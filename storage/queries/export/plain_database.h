#pragma once

#include <string>

#include "storage/trace/trace_reader.h"

namespace etwlens::storage {

// Copies every SQL table into an ordinary SQLite file at `path`, which is empty or absent. Rows that have a ts are
// those in `range`. Stacks are kept once each, in the table `stacks`.
void write_plain_database(TraceReader& reader, TimeRange range, const std::string& path);

}  // namespace etwlens::storage
