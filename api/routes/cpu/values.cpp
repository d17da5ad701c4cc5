#include "api/routes/cpu/values.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/routes/resources.h"
#include "api/routes/values.h"
#include "storage/store.h"

namespace etwlens::api {
namespace {

enum CpuCursorPart : uint8_t {
  kCursorIndex,
  kCursorFrom,
  kCursorTo,
  kCursorBaselineFrom,
  kCursorBaselineTo,
  kCursorParts
};

// A client could make a cursor up.
TimeRange pinned_range(Nanos from, Nanos to) {
  return TimeRange{from, std::max(from, to)}.within({-kMaxNanos, kMaxNanos});
}

}  // namespace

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
    storage::TraceReader reader = store.read(request.path("id"), request.progress());
    return answer(reader, request);
  };
  routes.add(std::move(route));
}

CpuPaging::CpuPaging(const Request& request, TimeRange& range, std::optional<TimeRange>* baseline) : request_(request) {
  const bool has_baseline = baseline != nullptr && baseline->has_value();
  const TimeRange compared = has_baseline ? **baseline : TimeRange{0, 0};
  position_ = page_start(request, kCursorParts).value_or(Position{0, range.from, range.to, compared.from, compared.to});
  range = pinned_range(position_[kCursorFrom], position_[kCursorTo]);
  if (has_baseline) *baseline = pinned_range(position_[kCursorBaselineFrom], position_[kCursorBaselineTo]);
}

Json CpuPaging::page(Json reply, size_t count, const std::function<Json(size_t index)>& item_at) const {
  const size_t limit = page_limit(request_);
  auto index = static_cast<size_t>(position_[kCursorIndex]);
  Json items = Json::array();
  for (size_t frames = 0; index < count && items.size() < limit && frames < kMaxPageFrames; ++index) {
    items.push_back(item_at(index));
    if (items.back().contains("frames")) frames += items.back()["frames"].size();
  }
  Position next = position_;
  next[kCursorIndex] = static_cast<int64_t>(index);
  // The items go in last, because a growing ordered_json copies its members.
  reply["items"] = nullptr;
  reply["next"] = next_cursor(request_, index < count ? std::optional(next) : std::nullopt);
  reply["items"] = std::move(items);
  return reply;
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
