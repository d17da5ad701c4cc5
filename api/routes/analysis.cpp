#include "api/routes/analysis.h"

#include <array>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/routes/choices.h"
#include "api/routes/filters.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"

namespace etwlens::api {
namespace {

constexpr auto kSeverityNames = std::to_array<std::string_view>({"fault", "warning", "note"});

}  // namespace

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

Fields checked_answer_fields() {
  const Schema layout = schema::named(
      "UnknownLayout",
      schema::object({{"name", schema::text(), "The events' name."},
                      {"version", schema::integer(), "Their version."},
                      {"payload_bytes", schema::integer(), "The bytes in their payload."},
                      {"count", schema::integer(), "How many lie in the range. Others were needed for its edges."},
                      {"event_id", schema::integer(), "The id of one of them."},
                      {"reason", schema::text(), "Why they could not be read."}}));
  return answer_fields() +
         Fields{{"unknown_layouts", schema::array(layout), "Events that were left out rather than guessed at."}};
}

void add_unknown_layouts(Json& reply, const storage::UnknownLayouts& layouts) {
  Json list = Json::array();
  for (const storage::UnknownLayout& layout : layouts.all()) {
    list.push_back({{"name", layout.type->name},
                    {"version", layout.type->type.version},
                    {"payload_bytes", layout.length},
                    {"count", layout.count},
                    {"event_id", layout.example},
                    {"reason", layout.reason}});
  }
  reply["unknown_layouts"] = std::move(list);
}

Fields named_series_fields() {
  const Schema series = schema::named(
      "NamedSeries",
      schema::object({{"cpu", nullable_integer(), "Its processor, or null if it is about several."},
                      {"name", schema::text(), "What it shows."},
                      {"values", schema::array(nullable_number()), "One for each span; null where it is unknown."}}));
  return bucket_fields() + Fields{{"series", schema::array(series), "Those that have a value in the range."}};
}

Json named_series_json(const Buckets& buckets, const std::vector<storage::NamedSeries>& series) {
  Json list = Json::array();
  for (const storage::NamedSeries& named : series) {
    Json values = Json::array();
    for (const std::optional<double> value : named.values) values.push_back(number_or_null(value));
    list.push_back({{"cpu", integer_or_null(named.cpu)}, {"name", named.name}, {"values", std::move(values)}});
  }
  Json reply = buckets_json(buckets);
  reply["series"] = std::move(list);
  return reply;
}

Fields finding_fields(const std::string& kinds) {
  return {{"severity", choice_among(kSeverityNames), "How grave it is."},
          {"kind", schema::text(), "A name for programs, such as " + kinds + '.'},
          {"text", schema::text(), "One sentence."}};
}

Json finding_json(const storage::Finding& finding) {
  return {{"severity", name_among(kSeverityNames, finding.severity)}, {"kind", finding.kind}, {"text", finding.text}};
}

}  // namespace etwlens::api
