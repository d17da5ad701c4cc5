#include "api/rule_request.h"

#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/capture_control.h"
#include "api/routing/checking.h"
#include "api/routing/json_input.h"
#include "api/routing/spelling.h"
#include "decoder/base/text.h"
#include "decoder/base/units.h"

namespace etwlens::api {
namespace {

constexpr Nanos kHour = 3600 * kNanosPerSecond;
constexpr Nanos kLongestRuleSpan = 7 * 24 * kHour;
constexpr Nanos kDefaultRuleWindow = 5 * kNanosPerSecond;
constexpr Nanos kShortestCheckInterval = kNanosPerSecond / 10;
constexpr Nanos kLongestCheck = 60 * kNanosPerSecond;
constexpr size_t kMaxRuleNameBytes = 64;
constexpr size_t kMaxConditionBytes = 16 << 10;
constexpr int64_t kMaxRuleFirings = 1000;
constexpr int64_t kMaxProcessPercent = 100'000;

Field text_field(std::string name, std::string description, std::string default_value) {
  return with_default({std::move(name), schema::text(), std::move(description)}, std::move(default_value));
}

std::string name_in(const Arguments& with, std::string_view name) {
  return std::string(trim(with.find<std::string>(name).value_or("")));
}

storage::RuleCondition make_high_cpu(const Arguments& with) {
  const std::string process = name_in(with, "process");
  if (process.empty() && with.get<double>("percent") > 100) {
    throw Error(ErrorCode::kInvalidArgument, "The machine cannot be more than 100 % busy.",
                "Lower with.percent, or name a process: its load counts in percent of one processor.");
  }
  return storage::high_cpu_condition(with.get<double>("percent"), read_span(with, "for", kNanosPerSecond, kHour),
                                     process);
}

storage::RuleCondition make_long_dpc(const Arguments& with) {
  return storage::long_dpc_condition(read_span(with, "duration", 1, kHour), name_in(with, "module"));
}

storage::RuleCondition make_retransmits(const Arguments& with) {
  return storage::retransmit_condition(with.get<int64_t>("count"), read_span(with, "within", 1, kHour),
                                       name_in(with, "process"));
}

storage::RuleCondition make_heap_growth(const Arguments& with) {
  return storage::heap_growth_condition(parse_byte_count(with.get<std::string>("bytes"), "with.bytes"),
                                        read_span(with, "within", 1, kLongestRuleSpan), name_in(with, "process"));
}

storage::RuleCondition make_event(const Arguments& with) {
  if (name_in(with, "name").empty() && name_in(with, "provider").empty()) {
    throw Error(ErrorCode::kInvalidArgument, "The condition `event` does not say which event.",
                "Give with.name, such as Process/Start, or with.provider.");
  }
  return storage::event_condition(name_in(with, "name"), name_in(with, "provider"), name_in(with, "process"));
}

storage::RuleCondition make_ready_condition(const std::string& name, const Json& with) {
  std::vector<std::string> names;
  for (const ReadyCondition& ready : ready_conditions()) {
    names.push_back(ready.name);
    if (!equals_ignoring_case(ready.name, name)) continue;
    const Json given = {{"with", with.is_null() ? Json::object() : with}};
    const Arguments checked(check_parameters({{"with", schema::object(ready.parameters)}}, given));
    return ready.make(checked.get<Arguments>("with"));
  }
  throw Error(ErrorCode::kInvalidArgument, fmt::format("There is no ready-made condition {}.", in_quotes(name)),
              fmt::format("Set `when` to {}, or to a SELECT with a column ts.", list_of(names, "or")));
}

void check_rule_name(const std::string& name) {
  const auto is_plain = [](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9');
  };
  const auto is_allowed = [&](char letter) { return is_plain(letter) || letter == '-' || letter == '_'; };
  if (name.empty() || name.size() > kMaxRuleNameBytes || !std::ranges::all_of(to_lower_ascii(name), is_allowed)) {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("A rule's name cannot be {}.", in_quotes(name)),
                fmt::format("Use 1 to {} letters, digits, - and _, such as night-cpu.", kMaxRuleNameBytes));
  }
}

Fields action_parameters() {
  const Fields keep = {text_field("before", "How much time before the firing.", "30s"),
                       text_field("after", "How much time after it.", "10s")};
  const Fields record = capture_parameters() + Fields{text_field("duration", "For how long.", "10s")};
  return {{"keep", schema::object(keep), "Keep the time around the firing as a trace that never expires."},
          {"record", schema::object(record), "Record more for a while, as POST /sessions does."},
          with_default({"heap_snapshot", schema::boolean(), "Take a heap snapshot of the row's pid."}, "false"),
          with_default({"dump", schema::boolean(), "Take a dump of the row's pid."}, "false"),
          {"webhook", schema::text(), "Post the firing to the configuration's webhook of this name."}};
}

RuleActions read_actions(const Arguments& given) {
  RuleActions actions{.heap_snapshot = given.get<bool>("heap_snapshot"),
                      .dump = given.get<bool>("dump"),
                      .webhook = given.find<std::string>("webhook")};
  if (const auto keep = given.find<Arguments>("keep")) {
    actions.keep = {read_span(*keep, "before", 0, kLongestRuleSpan), read_span(*keep, "after", 0, kHour)};
  }
  if (const auto record = given.find<Arguments>("record")) {
    actions.record = {read_capture_request(*record), read_span(*record, "duration", 1, kHour)};
  }
  return actions;
}

}  // namespace

const std::vector<ReadyCondition>& ready_conditions() {
  const Field process = {"process", schema::text(), "Only processes of this name."};
  static const std::vector<ReadyCondition> conditions = {
      {"high_cpu",
       "The processors are busy. The value is the average load in percent.",
       {with_default(
            {"percent", schema::number(1, kMaxProcessPercent), "Of the machine; with a process, of one processor."},
            "90"),
        text_field("for", "The time over which the load is averaged.", "5s"), process},
       make_high_cpu},
      {"long_dpc",
       "A DPC runs for long. The value is its duration in nanoseconds.",
       {text_field("duration", "At least this long.", "1ms"), {"module", schema::text(), "Only this driver's."}},
       make_long_dpc},
      {"retransmit_burst",
       "TCP retransmits much. The value is the count.",
       {with_default({"count", schema::integer(1, INT32_MAX), "At least this many."}, "20"),
        text_field("within", "In this much time.", "5s"), process},
       make_retransmits},
      {"heap_growth",
       "A process's heap snapshots grow. The value is the growth in bytes.",
       {text_field("bytes", "By at least this much.", "100MB"), text_field("within", "In this much time.", "1h"),
        process},
       make_heap_growth},
      {"event",
       "A given event occurs.",
       {{"name", schema::text(), "The event's name, such as Process/Start."},
        {"provider", schema::text(), "Its provider's name or GUID."},
        process},
       make_event}};
  return conditions;
}

Fields condition_parameters() {
  return {required({"when", schema::text(), "A SELECT with a column ts, or the name of a ready-made condition."}),
          {"with", schema::map(schema::text()), "The settings of a ready-made condition."},
          {"window", schema::text(), "For SQL: how far from its ts the events of a row may lie. By default 5s."}};
}

Fields rule_parameters() {
  return Fields{required({"name", schema::text(), "Letters, digits, - and _."})} + condition_parameters() +
         Fields{
             text_field("trace", "What it watches: the newest trace of this id, name or session.", "live"),
             with_default({"actions", schema::object(action_parameters()), "What a firing does."}, "{}"),
             text_field("cooldown", "The least time between two firings.", "1m"),
             with_default({"max_firings", schema::integer(1, kMaxRuleFirings), "It is disabled after so many."}, "100"),
             text_field("max_bytes", "The most that the traces it makes take on disk.", "1GB"),
             text_field("every", "The time between checks.", "2s"),
             text_field("timeout", "How long a check may take.", "10s"),
             with_default({"history", schema::boolean(), "Whether to check what the trace holds already."}, "false"),
             with_default({"enabled", schema::boolean(), "Whether it starts to watch at once."}, "true")};
}

storage::RuleCondition read_condition(const Arguments& arguments) {
  const std::string when(trim(arguments.get<std::string>("when")));
  if (when.find_first_of(" \t\r\n(*") == std::string::npos) {
    if (arguments.has("window")) {
      throw Error(ErrorCode::kInvalidArgument, "A ready-made condition has its own window.", "Leave out `window`.");
    }
    return make_ready_condition(when, arguments.json().at("with"));
  }
  if (arguments.has("with")) {
    throw Error(ErrorCode::kInvalidArgument, "The parameter `with` is only for ready-made conditions.",
                "Write the values into the SQL.");
  }
  if (when.size() > kMaxConditionBytes) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("The condition is longer than {} KB.", kMaxConditionBytes >> 10),
                "Split it into several rules.");
  }
  return {.sql = when,
          .window = arguments.has("window") ? read_span(arguments, "window", 0, kLongestRuleSpan) : kDefaultRuleWindow};
}

RuleRequest read_rule_request(const Arguments& arguments) {
  RuleRequest rule{.name = arguments.get<std::string>("name"),
                   .trace = arguments.get<std::string>("trace"),
                   .condition = read_condition(arguments),
                   .actions = read_actions(arguments.get<Arguments>("actions")),
                   .enabled = arguments.get<bool>("enabled"),
                   .history = arguments.get<bool>("history"),
                   .every = read_span(arguments, "every", kShortestCheckInterval, kHour),
                   .timeout = read_span(arguments, "timeout", 1, kLongestCheck),
                   .cooldown = read_span(arguments, "cooldown", 0, kLongestRuleSpan),
                   .max_firings = arguments.get<uint32_t>("max_firings"),
                   .max_bytes = parse_byte_count(arguments.get<std::string>("max_bytes"), "max_bytes"),
                   .json = arguments.json().dump()};
  check_rule_name(rule.name);
  if (rule.trace == "latest") {
    throw Error(ErrorCode::kInvalidArgument,
                "A rule cannot watch `latest`, which would become each trace that it keeps.",
                "Give the id or the name of a trace or a session.");
  }
  return rule;
}

RuleRequest parse_rule_request(std::string_view json) {
  return read_rule_request(Arguments(check_parameters(rule_parameters(), parse_json_input(json, "The rule"))));
}

Nanos read_span(const Arguments& arguments, std::string_view name, Nanos least, Nanos most) {
  const auto text = arguments.get<std::string>(name);
  const std::optional<Nanos> span = trim(text) == "0" ? 0 : parse_span(trim(text));
  if (span && *span >= least && *span <= most) return *span;
  throw Error(ErrorCode::kInvalidArgument, fmt::format("The parameter {} cannot be {}.", name, in_quotes(text)),
              fmt::format("Give a span with its unit, such as 500ms, 30s or 5m, from {} to {}.",
                          readable_duration(least), readable_duration(most)));
}

}  // namespace etwlens::api
