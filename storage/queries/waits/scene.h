#pragma once

#include "decoder/waits/scene.h"
#include "storage/trace/trace_reader.h"

namespace etwlens::storage {

struct StoredWaits {
  waits::Scene scene;
  Nanos ts = 0;
  bool is_from_dump = false;
};

bool is_alpc_record(const TypeInfo& type);

// The waits that ALPC events show to be open at `ts`. Context switches tell the state of the threads at their ends.
waits::Scene alpc_scene_at(TraceReader& reader, Nanos ts);

// At the trace's end unless `at` is given. A kernel dump answers for its own moment, and its events for any earlier.
StoredWaits waits_in_trace(TraceReader& reader, std::optional<Nanos> at);

}  // namespace etwlens::storage
