#pragma once

#include "api/routing/route.h"
#include "api/rule_control.h"

namespace etwlens::storage {
class Store;
}

namespace etwlens::api {

void add_rule_routes(RouteTable& routes, RuleControl& rules);
// The firings that there were, and those that there would have been.
void add_firing_routes(RouteTable& routes, storage::Store& store, const RuleControl& rules);

// As GET /firings/{id} gives it, but without the actions, which are still under way.
std::string webhook_body(const Firing& firing, const std::string& host);

}  // namespace etwlens::api
