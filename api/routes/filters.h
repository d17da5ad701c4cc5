#pragma once

#include "api/routing/request.h"
#include "api/routing/schema.h"
#include "storage/trace/event_scan.h"

// The parameters that choose part of a trace. Each list of parameters comes with the function that reads it.
namespace etwlens::api {

// The ts that a schema::time() parameter means in this trace.
std::optional<Nanos> requested_time(const Request& request, std::string_view name, const storage::TraceInfo& trace);

// from, to. The range lies within the trace.
Fields range_parameters();
TimeRange requested_range(const Request& request, const storage::TraceInfo& trace);

// pid, process_id. Only those two parts of the filter are set.
Fields process_parameters();
storage::EventFilter requested_process(const Request& request, const storage::TraceReader& reader);

// Both of the above, with tid and cpu.
Fields place_parameters();
storage::EventFilter requested_place(const Request& request, const storage::TraceReader& reader);

// All of the above, with provider and name.
Fields event_parameters();
storage::EventFilter requested_events(const Request& request, const storage::TraceReader& reader);

// The event that {event} in the path names.
storage::StoredEvent requested_event(const Request& request, storage::TraceReader& reader);

// Paging through events. A cursor also pins the range, which resume_after() puts back.
std::optional<storage::EventPosition> resume_after(const Request& request, TimeRange& range);
Json cursor_after(const Request& request, storage::EventPosition last, TimeRange range);

// The field that every reply over a range carries.
Field coverage_field();
Json coverage_json(const storage::TraceInfo& trace, TimeRange range);

}  // namespace etwlens::api
