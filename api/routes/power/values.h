#pragma once

#include <optional>
#include <vector>

#include "api/routes/analysis.h"
#include "storage/queries/named_series.h"
#include "storage/queries/unknown_layouts.h"

// What the replies about power and about interrupts share.
namespace etwlens::api {

Json number_or_null(std::optional<double> value);
Schema nullable_number();

// from, to and cpu.
Fields processor_range_parameters();
// Throws kInvalidArgument for a processor that the machine does not have.
std::optional<uint16_t> requested_processor(const Request& request, const storage::TraceInfo& trace);

// answer_fields(), and `unknown_layouts`.
Fields checked_answer_fields();
void add_unknown_layouts(Json& reply, const storage::UnknownLayouts& layouts);

// bucket_fields(), and `series`.
Fields named_series_fields();
Json named_series_json(const Buckets& buckets, const std::vector<storage::NamedSeries>& series);

}  // namespace etwlens::api
