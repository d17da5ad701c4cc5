#include "api/routes/rules/routes.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/routes/values.h"
#include "api/routing/paging.h"
#include "api/routing/spelling.h"

namespace etwlens::api {
namespace {

Schema rule_schema() {
  using namespace schema;
  const Schema check = object({{"time", schema::time(), "When it ran."},
                               {"took_ns", integer(), "How long it took."},
                               {"trace", nullable_text(), "The id of the trace that it checked."},
                               {"value", nullable(number()), "The highest value of the rows that it saw."},
                               {"reason", text(), "Why it did or did not fire."}});
  return named("Rule", object({{"name", text(), "Its name, which is also its id."},
                               {"origin", choice({"api", "configuration"}), "Where it was defined."},
                               {"enabled", boolean(), "Whether it is watching."},
                               {"disabled_reason", nullable_text(), "Why it is not."},
                               {"definition", map(any()), "Its parameters, as PUT takes them."},
                               {"sql", text(), "The SQL that it runs."},
                               {"firings", integer(), "Since it was last enabled."},
                               {"bytes", integer(), "What the traces that it made take on disk."},
                               {"unchecked_events", integer(), "Events that expired before it could check them."},
                               {"last_check", nullable(check), "Its latest check in this run of the service."}}));
}

Json without_nulls(const Json& value) {
  if (!value.is_object()) return value;
  Json kept = Json::object();
  for (const auto& [name, member] : value.items()) {
    if (!member.is_null()) kept[name] = without_nulls(member);
  }
  return kept;
}

Json rule_check_json(const RuleCheck& check) {
  return {{"time", check.time.to_string()},
          {"took_ns", check.took},
          {"trace", text_or_null(check.trace)},
          {"value", number_or_null(check.value)},
          {"reason", check.reason}};
}

Json rule_json(const RuleInfo& rule) {
  return {{"name", rule.request.name},
          {"origin", rule.is_configured ? "configuration" : "api"},
          {"enabled", rule.is_enabled()},
          {"disabled_reason", text_or_null(rule.disabled_reason)},
          {"definition", without_nulls(Json::parse(rule.request.json))},
          {"sql", rule.request.condition.sql},
          {"firings", rule.firings},
          {"bytes", rule.bytes},
          {"unchecked_events", rule.unchecked_events},
          {"last_check", rule.last_check ? rule_check_json(*rule.last_check) : Json()}};
}

Json ready_condition_json(const ReadyCondition& ready) {
  Json settings = Json::array();
  for (const Field& field : ready.parameters) {
    settings.push_back({{"name", field.name},
                        {"description", field.description},
                        {"default", text_or_null(field.default_value.value_or(""))}});
  }
  return {{"name", ready.name}, {"description", ready.description}, {"with", std::move(settings)}};
}

Json replace_rule(RuleControl& rules, const Request& request) {
  const RuleRequest rule = read_rule_request(request);
  if (rule.name != request.path("id")) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("The path names the rule {}, and the body {}.", in_quotes(request.path("id")),
                            in_quotes(rule.name)),
                "Give the same name in both.");
  }
  return rule_json(rules.define(rule, RuleControl::IfPresent::kReplace, request.progress()));
}

void add_rule_changing_routes(RouteTable& routes, RuleControl& rules) {
  const std::vector<ErrorCode> errors = {ErrorCode::kConflict, ErrorCode::kUnreadable, ErrorCode::kDiskFull};
  routes.add({.method = "POST",
              .path = "/rules",
              .summary = "Add a rule",
              .parameters = rule_parameters(),
              .body = Body::json(),
              .status = 201,
              .reply = rule_schema(),
              .errors = errors,
              .handler = [&rules](const Request& request) {
                const RuleRequest rule = read_rule_request(request);
                return rule_json(rules.define(rule, RuleControl::IfPresent::kRefuse, request.progress()));
              }});
  routes.add({.method = "PUT",
              .path = "/rules/{id}",
              .summary = "Add a rule, or replace it",
              .description = "A rule that this would not change is left as it is.",
              .parameters = rule_parameters(),
              .body = Body::json(),
              .reply = rule_schema(),
              .errors = errors,
              .handler = [&rules](const Request& request) { return replace_rule(rules, request); }});
  routes.add({.method = "DELETE",
              .path = "/rules/{id}",
              .summary = "Delete a rule, and keep its firings and traces",
              .status = 204,
              .errors = errors,
              .handler = [&rules](const Request& request) {
                rules.remove(request.path("id"));
                return Reply();
              }});
  for (const bool enabled : {true, false}) {
    routes.add({.method = "POST",
                .path = enabled ? "/rules/{id}/enable" : "/rules/{id}/disable",
                .summary = enabled ? "Let a disabled rule watch again, from now on" : "Stop a rule from watching",
                .reply = rule_schema(),
                .errors = errors,
                .handler = [&rules, enabled](const Request& request) {
                  return rule_json(rules.set_enabled(request.path("id"), enabled));
                }});
  }
}

}  // namespace

void add_rule_routes(RouteTable& routes, RuleControl& rules) {
  using namespace schema;
  routes.add({.method = "GET",
              .path = "/rules",
              .summary = "List the rules",
              .reply = page(rule_schema()),
              .handler = [&rules](const Request& request) { return page_of(request, rules.rules(), rule_json); }});
  routes.add({.method = "GET",
              .path = "/rules/{id}",
              .summary = "Describe a rule, with its last check",
              .reply = rule_schema(),
              .handler = [&rules](const Request& request) { return rule_json(rules.rule(request.path("id"))); }});
  const Schema setting = object({{"name", text(), "Its name within `with`."},
                                 {"description", text(), "What it means."},
                                 {"default", nullable_text(), "What holds if it is left out."}});
  const Schema condition = object({{"name", text(), "What to give as `when`."},
                                   {"description", text(), "When it fires."},
                                   {"with", array(setting), "Its settings."}});
  routes.add({.method = "GET",
              .path = "/rule-choices",
              .summary = "List the ready-made conditions, and the webhooks that a rule may name",
              .reply = object({{"conditions", array(condition), "The ready-made ones."},
                               {"webhooks", array(text()), "The names of the configuration's."}}),
              .handler = [&rules](const Request& /*request*/) {
                Json conditions = Json::array();
                for (const ReadyCondition& ready : ready_conditions())
                  conditions.push_back(ready_condition_json(ready));
                return Json{{"conditions", std::move(conditions)}, {"webhooks", rules.webhook_names()}};
              }});
  add_rule_changing_routes(routes, rules);
}

}  // namespace etwlens::api
