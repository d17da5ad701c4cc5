#pragma once

#include "api/routing/route.h"
#include "storage/queries/cpu/scheduling.h"

namespace etwlens::storage {
class Store;
}

// What the CPU routes share.
namespace etwlens::api {

void add_cpu_profile_routes(RouteTable& routes, storage::Store& store);
void add_cpu_export_route(RouteTable& routes, storage::Store& store);
void add_cpu_usage_routes(RouteTable& routes, storage::Store& store);
void add_cpu_scheduler_routes(RouteTable& routes, storage::Store& store);

// Adds a GET route below /traces/{id}/cpu/, whose path is `route.path`.
void add_cpu_route(RouteTable& routes, storage::Store& store, Route route,
                   Reply (*answer)(storage::TraceReader& reader, const Request& request));

// Those of a process, and of its thread too if `is_thread`.
Fields cpu_owner_fields();
void add_cpu_owner(Json& json, const storage::CpuOwner& owner, bool is_thread);

// The first of the choices is the default.
Field schedule_group_parameter(const std::vector<std::string>& choices);
storage::ScheduleGroup requested_schedule_group(const Request& request);
Fields schedule_key_fields();
Json schedule_key_json(const storage::ScheduleKey& key, storage::ScheduleGroup group);

Fields scheduler_flaw_fields();
void add_scheduler_flaws(Json& json, const storage::SchedulerFlaws& flaws);

// To two decimals; 0 if the whole is.
double cpu_percent(uint64_t part, double whole);

}  // namespace etwlens::api
