#include "service/config/rule_settings.h"

#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/routing/spelling.h"
#include "decoder/base/text.h"

namespace etwlens::config {
namespace {

bool is_web_address(const api::Json& value) {
  const std::string url = value.is_string() ? to_lower_ascii(value.get<std::string>()) : "";
  return (url.starts_with("http://") || url.starts_with("https://")) && !url.ends_with("//");
}

// Checked by hand, since the usual messages quote the value.
rules::Webhook read_webhook(const std::string& name, const api::Json& given) {
  const api::Json url = given.is_object() ? given.value("url", api::Json()) : given;
  const api::Json headers = given.is_object() ? given.value("headers", api::Json::object()) : api::Json::object();
  const bool has_other_keys = given.is_object() && given.size() > (given.contains("headers") ? 2U : 1U);
  if (!is_web_address(url) || has_other_keys || !headers.is_object() ||
      !std::all_of(headers.begin(), headers.end(), [](const api::Json& value) { return value.is_string(); })) {
    throw Error(
        ErrorCode::kInvalidArgument, fmt::format("The setting webhooks.{} cannot be understood.", name),
        R"(Write it as "https://HOST/PATH", or as {"url": "https://HOST/PATH", "headers": {"NAME": "VALUE"}}.)");
  }
  rules::Webhook webhook{.url = url.get<std::string>()};
  for (const auto& [header, value] : headers.items()) webhook.headers.set(header, value.get<std::string>());
  return webhook;
}

api::RuleRequest read_configured_rule(const api::Arguments& given, const rules::Settings& so_far) {
  try {
    api::RuleRequest rule = api::read_rule_request(given);
    if (rule.actions.webhook) rules::find_webhook(so_far.webhooks, *rule.actions.webhook);
    if (std::ranges::count(so_far.rules, rule.name, &api::RuleRequest::name) != 0) {
      throw Error(ErrorCode::kInvalidArgument, "An earlier rule has that name.", "Give each rule its own.");
    }
    if (so_far.rules.size() == rules::kMaxRules) {
      throw Error(ErrorCode::kInvalidArgument, fmt::format("There are more than {} rules.", rules::kMaxRules),
                  "Join some, or leave some out.");
    }
    return rule;
  } catch (const Error& error) {
    throw Error(error.code(),
                fmt::format("rules[{}].name {}: {}", so_far.rules.size(),
                            api::in_quotes(given.get<std::string>("name")), error.detail()),
                error.remedy());
  }
}

}  // namespace

api::Fields rule_setting_fields() {
  return {{"rules", api::schema::array(api::schema::object(api::rule_parameters()))}, {"webhooks", api::schema::any()}};
}

rules::Settings read_rule_settings(const api::Arguments& given) {
  rules::Settings settings;
  const api::Json& webhooks = given.json().at("webhooks");
  if (!webhooks.is_null() && !webhooks.is_object()) {
    throw Error(ErrorCode::kInvalidArgument, "The setting webhooks cannot be understood.",
                R"(Give each webhook a name, as in {"ops": "https://HOST/PATH"}.)");
  }
  for (const auto& [name, value] : webhooks.items()) settings.webhooks[name] = read_webhook(name, value);
  for (const api::Arguments& rule : given.get<std::vector<api::Arguments>>("rules")) {
    settings.rules.push_back(read_configured_rule(rule, settings));
  }
  return settings;
}

std::string describe_rules(const rules::Settings& settings) {
  std::vector<std::string> rule_names;
  rule_names.reserve(settings.rules.size());
  for (const api::RuleRequest& rule : settings.rules) rule_names.push_back(rule.name);
  const auto listed = [](const std::vector<std::string>& names) {
    return names.empty() ? std::string("none") : api::list_of(names, "and");
  };
  return fmt::format("rules: {}\nwebhooks: {}\n", listed(rule_names), listed(rules::names_of(settings.webhooks)));
}

}  // namespace etwlens::config
