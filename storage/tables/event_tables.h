#pragma once

#include <memory>
#include <vector>

#include "storage/tables/virtual_table.h"
#include "storage/trace/trace_reader.h"

namespace etwlens::storage {

// `events`, with time, process, thread, processor and type pushed down to the chunks' summaries.
std::unique_ptr<VirtualTable> make_events_table(TraceReader& reader);

// `stack_frames(EVENT_ID)`
std::unique_ptr<VirtualTable> make_stack_frames_table(TraceReader& reader);

}  // namespace etwlens::storage
