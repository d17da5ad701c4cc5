#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/json_text.h"
#include "api/routes/filters.h"
#include "api/routes/rules/routes.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"
#include "api/routing/spelling.h"
#include "decoder/base/text.h"
#include "storage/queries/rules/causes.h"
#include "storage/store.h"

namespace etwlens::api {
namespace {

constexpr size_t kMaxDryRunFirings = 100'000;
constexpr Nanos kLongestDryRun = 600 * kNanosPerSecond;
constexpr Nanos kLongestDryRunCooldown = 7 * 24 * 3600 * kNanosPerSecond;

Fields firing_row_fields() {
  return {{"ts", schema::integer(), "When it happened, in the trace's time."},
          {"time", schema::time(), "The same, by the clock."},
          {"value", schema::nullable(schema::number()), "The row's value."},
          {"details", schema::map(schema::any()), "The row's other columns."}};
}

Json firing_row_json(Nanos ts, FileTime time, std::optional<double> value, const std::string& details) {
  return {{"ts", ts}, {"time", time.to_string()}, {"value", number_or_null(value)}, {"details", Json::parse(details)}};
}

Schema firing_schema() {
  using namespace schema;
  const Schema action =
      object({{"action", choice({FiringAction::kKindNames.begin(), FiringAction::kKindNames.end()}), "Which one."},
              {"state", choice({FiringAction::kStateNames.begin(), FiringAction::kStateNames.end()}), "How far it is."},
              {"trace", nullable_text(), "The id of the trace that it made."},
              {"snapshot", nullable_text(), "The id of the heap snapshot that it took."},
              {"note", nullable_text(), "Why it failed, or what its result lacks."}});
  return named("Firing", object(Fields{{"id", integer(), "Rises with each firing of any rule."},
                                       {"rule", text(), "The rule's name."},
                                       {"trace", text(), "The id of the trace that it watched."}} +
                                firing_row_fields() +
                                Fields{{"noticed", schema::time(), "When the rule saw it."},
                                       {"kept_as", nullable_text(), "The name of the trace that `keep` makes."},
                                       {"actions", array(action), "What was done about it."}}));
}

Json firing_facts_json(const Firing& firing) {
  Json facts = {{"id", firing.id}, {"rule", firing.rule}, {"trace", firing.trace}};
  facts.update(firing_row_json(firing.ts, firing.time, firing.value, firing.details));
  facts["noticed"] = firing.noticed.to_string();
  facts["kept_as"] = text_or_null(firing.kept_as);
  return facts;
}

Json firing_json(const Firing& firing) {
  Json reply = firing_facts_json(firing);
  Json& actions = reply["actions"] = Json::array();
  for (const FiringAction& action : firing.actions) {
    actions.push_back({{"action", FiringAction::kKindNames.at(static_cast<size_t>(action.kind))},
                       {"state", FiringAction::kStateNames.at(static_cast<size_t>(action.state))},
                       {"trace", text_or_null(action.trace)},
                       {"snapshot", text_or_null(action.snapshot)},
                       {"note", text_or_null(action.note)}});
  }
  return reply;
}

Json list_firings(const RuleControl& rules, const Request& request) {
  const std::string rule = request.find<std::string>("rule").value_or("");
  const std::optional<int64_t> after = request.find<int64_t>("after");
  const int64_t from = page_start(request, 1).value_or(Position{after.value_or(INT64_MAX)}).front();
  const size_t limit = page_limit(request);
  std::vector<Firing> firings =
      after ? rules.firings_after(from, limit + 1, rule) : rules.firings_before(from, limit + 1, rule);
  std::optional<Position> next;
  if (firings.size() > limit) {
    firings.pop_back();
    next = Position{firings.back().id};
  }
  Json items = Json::array();
  for (const Firing& firing : firings) items.push_back(firing_json(firing));
  return {{"items", std::move(items)}, {"next", next_cursor(request, next)}};
}

Json describe_firing(const RuleControl& rules, const Request& request) {
  const std::optional<uint64_t> id = parse_unsigned(request.path("id"));
  if (id && *id <= INT64_MAX) return firing_json(rules.firing(static_cast<int64_t>(*id)));
  throw Error(ErrorCode::kNotFound, fmt::format("There is no firing {}.", in_quotes(request.path("id"))),
              "Use a number that GET /api/v1/firings lists.");
}

Json dry_run(storage::Store& store, const Request& request) {
  using Verdict = storage::RuleCauses::Verdict;
  const storage::RuleCondition condition = read_condition(request);
  storage::RuleCauses causes(read_span(request, "cooldown", 0, kLongestDryRunCooldown));
  storage::TraceReader reader = read_trace(store, request);
  const TimeRange range = requested_range(request, reader.info());
  // A row's ts may be the start of a bucket, and so lie before the trace's.
  const TimeRange rows{request.has("from") ? range.from : -kMaxNanos, request.has("to") ? range.to : kMaxNanos};

  std::vector<storage::RuleHit> firings;
  std::optional<double> highest;
  uint64_t held_back = 0;
  storage::HitScan scan(reader, condition, rows, read_span(request, "timeout", 1, kLongestDryRun));
  while (std::optional<storage::RuleHit> hit = scan.next()) {
    highest = std::max(highest, hit->value);
    if (!hit->fires) continue;
    const Verdict verdict = causes.judge(*hit);
    if (verdict == Verdict::kCoolingDown) ++held_back;
    if (verdict != Verdict::kFires) continue;
    if (firings.size() == kMaxDryRunFirings) {
      throw Error(ErrorCode::kUnreadable, fmt::format("The condition fires more than {} times.", kMaxDryRunFirings),
                  "Narrow it, or give a cooldown.");
    }
    causes.remember(hit->ts, hit->cause, {hit->ts, hit->until});
    firings.push_back(std::move(*hit));
  }
  const std::string missing = storage::missing_evidence(condition, reader.index());
  Json reply = {{"sql", condition.sql},
                {"warnings", missing.empty() ? Json::array() : Json::array({missing})},
                {"firings", firings.size()},
                {"held_back", held_back},
                {"highest_value", number_or_null(highest)},
                {"coverage", coverage_json(reader.info(), range)}};
  reply.update(page_of(request, firings, [&reader](const storage::RuleHit& hit) {
    return firing_row_json(hit.ts, reader.info().time_at(hit.ts), hit.value, hit.details);
  }));
  return reply;
}

}  // namespace

std::string webhook_body(const Firing& firing, const std::string& host) {
  // Chat services show `text`.
  const std::string value = firing.value ? fmt::format(", with the value {}", *firing.value) : "";
  Json body = {
      {"text", fmt::format("The rule {} fired on {} at {}{}.", firing.rule, host, firing.time.to_string(), value)},
      {"host", host}};
  body.update(firing_facts_json(firing));
  return json_text(body);
}

void add_firing_routes(RouteTable& routes, storage::Store& store, const RuleControl& rules) {
  using namespace schema;
  routes.add({.method = "GET",
              .path = "/firings",
              .summary = "List the rules' firings, newest first",
              .parameters = {{"rule", text(), "Only this rule's."},
                             {"after", integer(0, INT64_MAX), "Only those after this id, and oldest first."}},
              .reply = page(firing_schema()),
              .handler = [&rules](const Request& request) { return list_firings(rules, request); }});
  routes.add({.method = "GET",
              .path = "/firings/{id}",
              .summary = "Describe a firing, and what was done about it",
              .reply = firing_schema(),
              .handler = [&rules](const Request& request) { return describe_firing(rules, request); }});
  routes.add({.method = "POST",
              .path = "/traces/{id}/rules/dry-run",
              .summary = "List when a condition would have fired, and do nothing",
              .description = "The body may also be the SQL itself.",
              .scope = Scope::kRead,
              .lane = Lane::kLong,
              .parameters = condition_parameters() + range_parameters() +
                            Fields{with_default({"cooldown", text(), "The least time between two firings."}, "0s"),
                                   with_default({"timeout", text(), "When to give up: at most 600s."}, "10s")},
              .body = Body::json_or_text("when"),
              .reply = page(object(firing_row_fields()),
                            {{"sql", text(), "The SQL that was run."},
                             {"warnings", array(text()), "Why the condition could not be met."},
                             {"firings", integer(), "How many there would have been."},
                             {"held_back", integer(), "Further rows that the cool-down held back."},
                             {"highest_value", nullable(number()), "Of all rows, whether or not they fire."},
                             coverage_field()}),
              .errors = {ErrorCode::kUnreadable, ErrorCode::kDeadline},
              .handler = [&store](const Request& request) { return dry_run(store, request); }});
}

}  // namespace etwlens::api
