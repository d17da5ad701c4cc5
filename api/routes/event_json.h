#pragma once

#include "api/json.h"
#include "api/routing/schema.h"
#include "storage/trace/stored_event.h"

namespace etwlens::api {

// As lists show an event.
Json event_json(const storage::StoredEvent& event, const storage::TraceInfo& trace);
Schema event_schema();

// The same with its stack, its header and its extended items.
Json event_detail_json(const storage::StoredEvent& event, const storage::TraceInfo& trace);
Schema event_detail_schema();

}  // namespace etwlens::api
