#include "api/routes/analysis.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/routes/filters.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"

namespace etwlens::api {

Schema not_recorded_schema() {
  return schema::named("NotRecorded", schema::object({{"source", nullable_text(), "The source that was off."},
                                                      {"remedy", schema::text(), "How to record it."}}));
}

Json not_recorded_json(const storage::Question& question) {
  if (question.is_evidence == nullptr) {
    return {
        {"source", nullptr},
        {"remedy", fmt::format("Only a {} can answer this. Import one with: etwlens import FILE", question.source)}};
  }
  return {{"source", question.source},
          {"remedy", fmt::format("This trace has no events that answer \"{}\" Record them with: etwlens api POST "
                                 "/sessions sources={}",
                                 question.text, question.source)}};
}

Fields answer_fields() {
  return {coverage_field(),
          {"not_recorded", schema::nullable(not_recorded_schema()),
           "Set if the trace holds no such events at all, so that the zeros mean nothing."}};
}

void add_answer_fields(Json& reply, const storage::TraceReader& reader, TimeRange range,
                       const storage::Question& question) {
  reply["coverage"] = coverage_json(reader.info(), range);
  reply["not_recorded"] = storage::can_answer(reader.index(), question) ? Json() : not_recorded_json(question);
}

Fields bucket_parameters() {
  return {with_default({"buckets", schema::integer(1, kMaxLimit), "At most this many equal spans."}, "100")};
}

Buckets requested_buckets(const Request& request, TimeRange range) {
  return {range, request.get<size_t>("buckets")};
}

Fields bucket_fields() {
  return {{"from", schema::integer(), "The ts at which the first span begins."},
          {"bucket_ns", schema::integer(), "The length of each span; the last may be shorter."}};
}

Json buckets_json(const Buckets& buckets) {
  return {{"from", buckets.range().from}, {"bucket_ns", buckets.width()}};
}

}  // namespace etwlens::api
