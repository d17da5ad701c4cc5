#pragma once

#include "api/routing/request.h"
#include "api/routing/schema.h"
#include "storage/trace/event_scan.h"
#include "storage/trace/trace_reader.h"

namespace etwlens::storage {
class Store;
}

// The parameters that choose a trace, and part of it. Each list of parameters comes with the function that reads it.
namespace etwlens::api {

// The id of the trace with this name. It is looked up once, for all the pages of an export.
const std::string& pinned_trace(storage::Store& store, const Request& request, const std::string& name);
// Of the trace that {id} in the path names.
const std::string& requested_trace(storage::Store& store, const Request& request);
storage::TraceReader read_trace(storage::Store& store, const Request& request);

// All of the trace, as it stood for the list's first page.
TimeRange pinned_span(const Request& request, const storage::TraceInfo& trace);
// The ts that a schema::time() parameter means in this trace.
std::optional<Nanos> requested_time(const Request& request, std::string_view name, const storage::TraceInfo& trace);

// from, to. The range lies within the trace.
Fields range_parameters();
TimeRange requested_range(const Request& request, const storage::TraceInfo& trace);

// pid, process_id. Only those two parts of the filter are set.
Fields process_parameters();
storage::EventFilter requested_process(const Request& request, const storage::TraceReader& reader);

// from, to and cpu.
Fields processor_range_parameters();
// Throws kInvalidArgument for a processor that the machine does not have.
std::optional<uint16_t> requested_processor(const Request& request, const storage::TraceInfo& trace);

// The range and the process, with tid and cpu.
Fields place_parameters();
storage::EventFilter requested_place(const Request& request, const storage::TraceReader& reader);

// The same, with provider and name.
Fields event_parameters();
storage::EventFilter requested_events(const Request& request, const storage::TraceReader& reader);

// The event that {event} in the path names.
storage::StoredEvent requested_event(const Request& request, storage::TraceReader& reader);

// Paging through events.
std::optional<storage::EventPosition> resume_after(const Request& request);
Json cursor_after(const Request& request, storage::EventPosition last);

// The field that every reply over a range carries.
Field coverage_field();
Json coverage_json(const storage::TraceInfo& trace, TimeRange range);

}  // namespace etwlens::api
