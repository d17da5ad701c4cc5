#pragma once

#include <string>
#include <string_view>

#include "storage/trace/trace_reader.h"

namespace etwlens::storage {

// Whether any event that is still held has such a type.
bool holds_events(const TraceIndex& index, bool (*is_wanted)(const TypeInfo& type));

// A finding's route for a range. `route` lies below the trace, and ends with ? or &.
std::string evidence_route(const TraceReader& reader, std::string_view route, TimeRange range,
                           const Process* process = nullptr);

}  // namespace etwlens::storage
