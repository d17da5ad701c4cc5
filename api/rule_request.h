#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/capture_request.h"
#include "storage/queries/rules/condition.h"

namespace etwlens::api {

struct RuleActions {
  struct Keep {
    Nanos before = 0;
    Nanos after = 0;
  };
  struct Record {
    CaptureRequest capture;
    Nanos duration = 0;
  };

  std::optional<Keep> keep;
  std::optional<Record> record;
  bool heap_snapshot = false;
  bool dump = false;
  std::optional<std::string> webhook;  // a name from the configuration
};

// A rule as its user defines it.
struct RuleRequest {
  std::string name;
  std::string trace;  // "live", or the id or name of a trace or a session
  storage::RuleCondition condition;
  RuleActions actions;
  bool enabled = true;
  bool history = false;  // it also checks what its trace held before
  Nanos every = 0;
  Nanos timeout = 0;
  Nanos cooldown = 0;
  uint32_t max_firings = 0;
  uint64_t max_bytes = 0;
  std::string json;  // all of the above, for parse_rule_request()
};

struct ReadyCondition {
  std::string name;
  std::string description;
  Fields parameters;  // of `with`
  storage::RuleCondition (*make)(const Arguments& with) = nullptr;
};

const std::vector<ReadyCondition>& ready_conditions();

// `when`, `with` and `window`.
Fields condition_parameters();
Fields rule_parameters();

// These throw kInvalidArgument. SQL is not compiled yet, as that takes a trace.
storage::RuleCondition read_condition(const Arguments& arguments);
RuleRequest read_rule_request(const Arguments& arguments);
RuleRequest parse_rule_request(std::string_view json);
// A span from `least` to `most`. "0" needs no unit.
Nanos read_span(const Arguments& arguments, std::string_view name, Nanos least, Nanos most);

}  // namespace etwlens::api
