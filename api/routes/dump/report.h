#pragma once

#include "api/json.h"
#include "api/routing/schema.h"
#include "storage/trace/trace_reader.h"

namespace etwlens::api {

Schema dump_report_schema();
Json dump_report_json(storage::TraceReader& reader);

}  // namespace etwlens::api
