#pragma once

#include <vector>

#include "api/rule_request.h"
#include "service/rules/webhook.h"

namespace etwlens::rules {

constexpr size_t kMaxRules = 64;

// What the configuration says of rules.
struct Settings {
  std::vector<api::RuleRequest> rules;
  Webhooks webhooks;
};

}  // namespace etwlens::rules
