#include "storage/queries/overview/overview.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/routes/analysis.h"
#include "api/routes/filters.h"
#include "api/routes/resources.h"
#include "api/routes/values.h"
#include "storage/import/dump_import.h"
#include "storage/store.h"

namespace etwlens::api {
namespace {

std::string route_of(const storage::TraceInfo& trace, const storage::Question& question) {
  return fmt::format("/traces/{}/{}", trace.id, question.route);
}

Json question_json(const storage::TraceInfo& trace, const storage::Overview::Answer& answer) {
  const storage::Question& question = *answer.question;
  return {{"name", question.name},
          {"question", question.text},
          {"answerable", answer.is_possible},
          {"route", route_of(trace, question)},
          {"not_recorded", answer.is_possible ? Json() : not_recorded_json(question)},
          {"problem", text_or_null(answer.problem)}};
}

Json located_finding_json(const storage::TraceInfo& trace, const storage::Overview::Item& item) {
  const storage::Finding& finding = item.finding;
  const TimeRange when = finding.range.within(trace.span());
  const bool is_timed = finding.range.from != TimeRange().from;
  const std::string own_route = item.question != nullptr ? route_of(trace, *item.question) : "/traces/" + trace.id;
  Json json = finding_json(finding);
  json.update({{"question", item.question != nullptr ? Json(item.question->name) : Json()},
               {"from", is_timed ? Json(when.from) : Json()},
               {"to", is_timed ? Json(when.to) : Json()},
               {"route", finding.route.empty() ? own_route : finding.route}});
  return json;
}

Json show_overview(storage::Store& store, const Request& request) {
  storage::refresh_dump(store, requested_trace(store, request), request.progress());
  storage::TraceReader reader = read_trace(store, request);
  const storage::TraceInfo& trace = reader.info();
  const TimeRange range = requested_range(request, trace);
  const storage::Overview overview = storage::overview_of(store, reader, range, request.get<bool>("findings"));
  Json findings = Json::array();
  for (const storage::Overview::Item& item : overview.findings) findings.push_back(located_finding_json(trace, item));
  Json questions = Json::array();
  for (const storage::Overview::Answer& answer : overview.answers) questions.push_back(question_json(trace, answer));
  return {{"findings", std::move(findings)},
          {"questions", std::move(questions)},
          {"coverage", coverage_json(trace, range)}};
}

Schema overview_schema() {
  const Schema finding = schema::object(
      finding_fields("long_dpc") +
      Fields{{"question", nullable_text(), "The name of the question that found it."},
             {"from", nullable_integer(), "The ts at which it began, if it is about a part of the trace."},
             {"to", nullable_integer(), "The ts at which it ended."},
             {"route", schema::text(), "Where the evidence is, below /api/v1."}});
  const Schema question =
      schema::object({{"name", schema::text(), "A name for programs."},
                      {"question", schema::text(), "In words."},
                      {"answerable", schema::boolean(), "Whether the trace holds the events that it needs."},
                      {"route", schema::text(), "Where to ask it, below /api/v1."},
                      {"not_recorded", schema::nullable(not_recorded_schema()), "What to turn on, if it does not."},
                      {"problem", nullable_text(), "Why its findings could not be looked for."}});
  return schema::object({{"findings", schema::array(finding), "The gravest first."},
                         {"questions", schema::array(question), "Every question that etwlens knows."},
                         coverage_field()});
}

}  // namespace

void add_overview_routes(RouteTable& routes, storage::Store& store) {
  routes.add({.method = "GET",
              .path = "/traces/{id}/overview",
              .summary = "Tell what stands out in a trace, and which questions it can answer",
              .lane = Lane::kLong,
              .parameters =
                  range_parameters() + Fields{with_default({"findings", schema::boolean(),
                                                            "With false it reads no events, and lists only questions."},
                                                           "true")},
              .reply = overview_schema(),
              .handler = [&store](const Request& request) { return show_overview(store, request); }});
}

}  // namespace etwlens::api
