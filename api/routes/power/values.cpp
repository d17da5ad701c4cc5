#include "api/routes/power/values.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/routes/filters.h"
#include "api/routes/values.h"
#include "decoder/power/by_processor.h"

namespace etwlens::api {

Json number_or_null(std::optional<double> value) {
  return value ? Json(*value) : Json();
}

Schema nullable_number() {
  return schema::nullable(schema::number());
}

Fields processor_range_parameters() {
  return range_parameters() + Fields{{"cpu", schema::integer(0, power::kMaxProcessors - 1), "Only this processor."}};
}

std::optional<uint16_t> requested_processor(const Request& request, const storage::TraceInfo& trace) {
  const std::optional<uint16_t> cpu = request.find<uint16_t>("cpu");
  if (cpu && trace.cpus != 0 && *cpu >= trace.cpus) {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("The trace's machine has no processor {}.", *cpu),
                fmt::format("Give `cpu` a number from 0 to {}.", trace.cpus - 1));
  }
  return cpu;
}

Fields checked_answer_fields() {
  const Schema layout = schema::named(
      "UnknownLayout",
      schema::object({{"name", schema::text(), "The events' name."},
                      {"version", schema::integer(), "Their version."},
                      {"length", schema::integer(), "The bytes in their payload."},
                      {"count", schema::integer(), "How many lie in the range. Others were needed for its edges."},
                      {"example", schema::integer(), "The id of one of them."},
                      {"reason", schema::text(), "Why they could not be read."}}));
  return answer_fields() +
         Fields{{"unknown_layouts", schema::array(layout), "Events that were left out rather than guessed at."}};
}

void add_unknown_layouts(Json& reply, const storage::UnknownLayouts& layouts) {
  Json list = Json::array();
  for (const storage::UnknownLayout& layout : layouts.all()) {
    list.push_back({{"name", layout.type->name},
                    {"version", layout.type->type.version},
                    {"length", layout.length},
                    {"count", layout.count},
                    {"example", layout.example},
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

}  // namespace etwlens::api
