#include "api/routes/cpu/values.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/routes/filters.h"
#include "api/routes/resources.h"
#include "api/routes/values.h"
#include "storage/store.h"

namespace etwlens::api {

void add_cpu_routes(RouteTable& routes, storage::Store& store) {
  add_cpu_profile_routes(routes, store);
  add_cpu_export_route(routes, store);
  add_cpu_usage_routes(routes, store);
  add_cpu_scheduler_routes(routes, store);
}

void add_cpu_route(RouteTable& routes, storage::Store& store, Route route,
                   Reply (*answer)(storage::TraceReader& reader, const Request& request)) {
  route.method = "GET";
  route.path.insert(0, "/traces/{id}/cpu/");
  route.lane = Lane::kLong;
  route.handler = [&store, answer](const Request& request) {
    storage::TraceReader reader = read_trace(store, request);
    return answer(reader, request);
  };
  routes.add(std::move(route));
}

Fields cpu_owner_fields() {
  return {occasional({"pid", nullable_integer(), "The process; null if the trace does not tell whose thread it is."}),
          occasional({"process_id", nullable_integer(), "That process's one lifetime."}),
          occasional({"process", nullable_text(), "The process's name."}),
          occasional({"tid", nullable_integer(), "The thread."}),
          occasional({"thread", nullable_text(), "The thread's name."})};
}

void add_cpu_owner(Json& json, const storage::CpuOwner& owner, bool is_thread) {
  json["pid"] = id_or_null(owner.pid);
  json["process_id"] = process_id_or_null(owner.process);
  json["process"] = process_name_or_null(owner.process);
  if (!is_thread) return;
  json["tid"] = id_or_null(owner.tid);
  json["thread"] = owner.thread != nullptr ? text_or_null(owner.thread->name) : Json();
}

Field schedule_group_parameter(const std::vector<std::string>& choices) {
  return with_default({"group", schema::choice(choices), "What is counted as one."}, choices.front());
}

storage::ScheduleGroup requested_schedule_group(const Request& request) {
  const auto name = request.get<std::string>("group");
  if (name == "process") return storage::ScheduleGroup::kProcess;
  if (name == "thread") return storage::ScheduleGroup::kThread;
  return name == "cpu" ? storage::ScheduleGroup::kProcessor : storage::ScheduleGroup::kWaitReason;
}

Fields schedule_key_fields() {
  return Fields{{"name", schema::text(), "For people."}} + cpu_owner_fields() +
         Fields{occasional({"cpu", schema::integer(), "The processor."}),
                occasional({"reason", nullable_text(), "Why threads waited; null where none is known to have."})};
}

Json schedule_key_json(const storage::ScheduleKey& key, storage::ScheduleGroup group) {
  if (key.cpu) return {{"name", fmt::format("CPU {}", *key.cpu)}, {"cpu", *key.cpu}};
  if (group == storage::ScheduleGroup::kWaitReason) {
    const std::string reason = key.wait_reason ? cpu::wait_reason_name(*key.wait_reason) : "";
    return {{"name", reason.empty() ? "preempted or new" : reason}, {"reason", text_or_null(reason)}};
  }
  Json json = {{"name", key.owner.name()}};
  add_cpu_owner(json, key.owner, group == storage::ScheduleGroup::kThread);
  return json;
}

Fields scheduler_flaw_fields() {
  return {{"unreadable", schema::integer(), "Events that are cut short, and were left out."},
          {"switch_gaps", schema::integer(),
           "Places where context switches are missing, through loss or filtering. Times around them may be too long."}};
}

void add_scheduler_flaws(Json& json, const storage::SchedulerFlaws& flaws) {
  json["unreadable"] = flaws.unreadable;
  json["switch_gaps"] = flaws.gaps;
}

double cpu_percent(uint64_t part, double whole) {
  return whole > 0 ? std::round(10'000 * static_cast<double>(part) / whole) / 100 : 0;
}

}  // namespace etwlens::api
