#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/json.h"
#include "api/routing/schema.h"
#include "storage/state/processes.h"
#include "storage/trace/frame.h"
#include "storage/trace/trace_info.h"

// Values that many replies share, each with its schema. What is unknown is null.
namespace etwlens::api {

Json text_or_null(const std::string& text);
Json id_or_null(uint32_t id);
Json integer_or_null(std::optional<int64_t> value);
Json number_or_null(std::optional<double> value);
Json process_id_or_null(const storage::Process* process);
Json process_name_or_null(const storage::Process* process);

Schema nullable_text();
Schema nullable_integer();
Schema nullable_number();
Schema nullable_time();

Json frame_json(const storage::Frame& frame);
Json frames_json(const std::vector<storage::Frame>& frames);
Schema frame_schema();

// What may be missing from the range.
Json loss_json(const storage::TraceInfo& trace, TimeRange range = {});
Schema loss_schema();

}  // namespace etwlens::api
