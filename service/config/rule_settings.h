#pragma once

#include <string>

#include "api/routing/arguments.h"
#include "api/routing/schema.h"
#include "service/rules/settings.h"

namespace etwlens::config {

// `rules` and `webhooks`.
api::Fields rule_setting_fields();
// Throws kInvalidArgument.
rules::Settings read_rule_settings(const api::Arguments& given);
// Only the names, as a webhook's address may be a secret.
std::string describe_rules(const rules::Settings& settings);

}  // namespace etwlens::config
