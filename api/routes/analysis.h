#pragma once

#include <string>
#include <vector>

#include "api/routing/request.h"
#include "api/routing/schema.h"
#include "decoder/base/buckets.h"
#include "storage/queries/named_series.h"
#include "storage/queries/overview/question.h"
#include "storage/queries/unknown_layouts.h"

// What the routes that answer a Question have in common.
namespace etwlens::api {

// `coverage`, and `not_recorded`, which tells "nothing happened" from "nobody was looking".
Fields answer_fields();
void add_answer_fields(Json& reply, const storage::TraceReader& reader, TimeRange range,
                       const storage::Question& question);
Json not_recorded_json(const storage::Question& question);
Schema not_recorded_schema();

// The same, and `unknown_layouts`.
Fields checked_answer_fields();
void add_unknown_layouts(Json& reply, const storage::UnknownLayouts& layouts);

// A time series takes `buckets`, and replies with `from`, `bucket_ns` and arrays of that length.
Fields bucket_parameters();
Buckets requested_buckets(const Request& request, TimeRange range);
Fields bucket_fields();
Json buckets_json(const Buckets& buckets);
// The same, and `series`.
Fields named_series_fields();
Json named_series_json(const Buckets& buckets, const std::vector<storage::NamedSeries>& series);

// severity, kind and text. `kinds` gives examples.
Fields finding_fields(const std::string& kinds);
Json finding_json(const storage::Finding& finding);

}  // namespace etwlens::api
