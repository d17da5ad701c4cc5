#pragma once

#include "api/routing/reply.h"
#include "storage/trace/trace_reader.h"

namespace etwlens::api {

// A range of a whole trace for Perfetto: what ran, slept and waited as slices, and providers' events as instants.
void write_chrome_timeline(storage::TraceReader& reader, TimeRange range, Output& output);

}  // namespace etwlens::api
