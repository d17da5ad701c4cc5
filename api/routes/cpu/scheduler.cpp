#include <algorithm>

#include <nlohmann/json.hpp>

#include "api/routes/analysis.h"
#include "api/routes/cpu/values.h"
#include "api/routes/filters.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"
#include "decoder/base/nt_status.h"
#include "decoder/base/text.h"
#include "storage/queries/cpu/questions.h"
#include "storage/queries/cpu/system_calls.h"
#include "storage/symbols/symbolizer.h"

namespace etwlens::api {
namespace {

using storage::ScheduleGroup;

Schema durations_schema() {
  return schema::named("Durations", schema::object({{"count", schema::integer(), "How many."},
                                                    {"total_ns", schema::integer(), "Their sum."},
                                                    {"max_ns", schema::integer(), "The longest."},
                                                    {"max_ts", nullable_integer(), "When that began."}}));
}

Json durations_json(const storage::CpuDurations& durations) {
  return {{"count", durations.count},
          {"total_ns", durations.total},
          {"max_ns", durations.longest},
          {"max_ts", durations.count != 0 ? Json(durations.longest_ts) : Json()}};
}

Json finished_reply(Json reply, const storage::TraceReader& reader, TimeRange range,
                    const storage::SchedulerFlaws& flaws, const storage::Question& question) {
  add_scheduler_flaws(reply, flaws);
  add_answer_fields(reply, reader, range, question);
  return reply;
}

Schema scheduler_page(const Fields& row, const Fields& totals) {
  return schema::page(schema::object(row), totals + scheduler_flaw_fields() + answer_fields());
}

Reply list_cpu_times(storage::TraceReader& reader, const Request& request) {
  const storage::EventFilter filter = requested_place(request, reader);
  const ScheduleGroup group = requested_schedule_group(request);
  const storage::CpuTimes times = storage::cpu_times(reader, filter, group);
  Json reply = finished_reply({{"busy_ns", times.busy}, {"idle_ns", times.idle}, {"unknown_ns", times.unknown}}, reader,
                              filter.range, times.flaws, storage::kCpuTimeQuestion);
  return with_page(std::move(reply), request, times.rows.size(), [&](size_t index) {
    const storage::CpuTimes::Row& row = times.rows[index];
    Json json = schedule_key_json(row.key, group);
    json["cpu_ns"] = row.runs.total;
    json["percent"] = cpu_percent(row.runs.total, static_cast<double>(filter.range.to - filter.range.from));
    json["runs"] = row.runs.count;
    json["max_run_ns"] = row.runs.longest;
    return json;
  });
}

Route cpu_time_route() {
  const Fields row = {{"cpu_ns", schema::integer(), "Its time on processors, with the DPCs and interrupts in it."},
                      {"percent", schema::number(), "The same, where 100 is one processor throughout."},
                      {"runs", schema::integer(), "Its stays on a processor."},
                      {"max_run_ns", schema::integer(), "The longest of them."}};
  const Fields totals = {
      {"busy_ns", schema::integer(), "The sum of the rows."},
      {"idle_ns", schema::integer(), "The idle threads' time, which is in no row."},
      {"unknown_ns", schema::integer(), "Before a processor's first switch, after the trace's last, and in gaps."}};
  return {.path = "time",
          .summary = "Give exact processor time, from context switches",
          .parameters = Fields{schedule_group_parameter({"process", "thread", "cpu"})} + place_parameters(),
          .reply = scheduler_page(schedule_key_fields() + row, totals)};
}

Fields wait_fields() {
  return {{"waits", durations_schema(), "From leaving a processor to being woken, cut off at the range's edges."},
          {"ready", durations_schema(), "From being woken or preempted to running again."},
          {"preemptions", schema::integer(), "How often a thread left a processor without waiting."},
          {"unfinished", schema::integer(), "Waits that had not ended when the trace did."}};
}

void add_waits(Json& json, const storage::CpuWaits::Row& row) {
  json["waits"] = durations_json(row.waits);
  json["ready"] = durations_json(row.ready);
  json["preemptions"] = row.preemptions;
  json["unfinished"] = row.unfinished;
}

Reply list_cpu_waits(storage::TraceReader& reader, const Request& request) {
  const storage::EventFilter filter = requested_place(request, reader);
  const ScheduleGroup group = requested_schedule_group(request);
  storage::CpuWaits waits = storage::cpu_waits(reader, filter, group);
  const auto sort = request.get<std::string>("sort");
  std::ranges::stable_sort(waits.rows, std::ranges::greater(),
                           [by_ready = sort.ends_with("ready"), by_max = sort.starts_with("max")](const auto& row) {
                             const storage::CpuDurations& durations = by_ready ? row.ready : row.waits;
                             return by_max ? durations.longest : durations.total;
                           });
  Json reply;
  add_waits(reply, waits.all);
  reply["without_wake"] = waits.without_wake;
  reply = finished_reply(std::move(reply), reader, filter.range, waits.flaws, storage::kThreadWaitsQuestion);
  return with_page(std::move(reply), request, waits.rows.size(), [&](size_t index) {
    Json json = schedule_key_json(waits.rows[index].key, group);
    add_waits(json, waits.rows[index]);
    return json;
  });
}

Route cpu_waits_route() {
  const Fields own = {
      schedule_group_parameter({"reason", "process", "thread"}),
      with_default({"sort", schema::choice({"wait", "max_wait", "ready", "max_ready"}), "The most first."}, "wait")};
  const Field without_wake = {"without_wake", schema::integer(),
                              "Waits that ended without a ReadyThread event. They include their time ready."};
  return {.path = "waits",
          .summary = "Sum how long threads waited, and how long they were ready before they ran",
          .description = "For their stacks, ask cpu/stacks, cpu/tree or cpu/top with measure=wait or measure=ready.",
          .parameters = own + place_parameters(),
          .reply = scheduler_page(schedule_key_fields() + wait_fields(), wait_fields() + Fields{without_wake})};
}

Reply list_cpu_wakes(storage::TraceReader& reader, const Request& request) {
  const storage::EventFilter filter = requested_place(request, reader);
  const ScheduleGroup group = requested_schedule_group(request);
  const storage::CpuWakes wakes = storage::cpu_wakes(reader, filter, group);
  Json reply = finished_reply({}, reader, filter.range, wakes.flaws, storage::kThreadWakesQuestion);
  return with_page(std::move(reply), request, wakes.rows.size(), [&](size_t index) -> Json {
    const storage::CpuWakes::Row& row = wakes.rows[index];
    return {{"waker", row.by_dpc ? Json() : schedule_key_json({row.waker}, group)},
            {"woken", schedule_key_json({row.woken}, group)},
            {"count", row.count},
            {"waits", durations_json(row.waits)},
            {"ready", durations_json(row.ready)}};
  });
}

Route cpu_wakes_route() {
  const Schema party = schema::object(schedule_key_fields());
  const Fields row = {{"waker", schema::nullable(party), "Null for a DPC, as after a timer or an I/O."},
                      {"woken", party, "Whose wait it ended."},
                      {"count", schema::integer(), "How often."},
                      {"waits", durations_schema(), "The waits that it ended, whole."},
                      {"ready", durations_schema(), "From then until the woken thread ran."}};
  return {.path = "wakes",
          .summary = "Count who woke whom",
          .description = "The filters choose the woken. For the wakers' stacks, ask cpu/stacks with measure=wake.",
          .parameters = Fields{schedule_group_parameter({"thread", "process"})} + place_parameters(),
          .reply = scheduler_page(row, {})};
}

Fields system_call_count_fields() {
  return {{"calls", schema::integer(), "How many were entered."},
          {"failures", schema::integer(), "How many gave a status with the severity of an error."},
          {"returned", durations_schema(), "Those whose exit is known, with any waits in them."}};
}

void add_system_call_counts(Json& json, const storage::SystemCalls::Row& row) {
  json["calls"] = row.calls;
  json["failures"] = row.failures;
  json["returned"] = durations_json(row.returned);
}

Json system_call_key_json(storage::TraceReader& reader, const storage::SystemCalls::Key& key,
                          storage::SystemCallGroups groups) {
  Json json = Json::object();
  if (key.routine) json["routine"] = frame_json(reader.symbols().frame(key.module, *key.routine));
  if (groups.by_status) {
    json["status"] = key.status ? Json(hex_address(*key.status)) : Json();
    json["status_name"] = text_or_null(std::string(key.status ? nt_status_name(*key.status) : ""));
  }
  if (groups.by_process) add_cpu_owner(json, key.process, false);
  return json;
}

Reply list_system_calls(storage::TraceReader& reader, const Request& request) {
  const storage::EventFilter filter = requested_place(request, reader);
  const auto names = request.get<std::vector<std::string>>("group");
  const auto has = [&names](std::string_view name) { return std::ranges::find(names, name) != names.end(); };
  const storage::SystemCallGroups groups{has("routine"), has("status"), has("process")};
  storage::SystemCalls calls = storage::count_system_calls(reader, filter, groups);
  const auto sort = request.get<std::string>("sort");
  if (sort != "calls") {
    std::ranges::stable_sort(calls.rows, std::ranges::greater(), [by_time = sort == "time"](const auto& row) {
      return by_time ? row.returned.total : row.failures;
    });
  }
  Json reply;
  add_system_call_counts(reply, calls.all);
  reply["without_thread"] = calls.without_thread;
  reply["exits_without_entry"] = calls.exits_without_entry;
  reply = finished_reply(std::move(reply), reader, filter.range, calls.flaws, storage::kSystemCallsQuestion);
  return with_page(std::move(reply), request, calls.rows.size(), [&](size_t index) {
    Json json = system_call_key_json(reader, calls.rows[index].key, groups);
    add_system_call_counts(json, calls.rows[index]);
    return json;
  });
}

Route system_calls_route() {
  const Fields own = {
      with_default({"group", schema::array(schema::choice({"routine", "status", "process"})), "What parts the rows."},
                   "routine,status"),
      with_default({"sort", schema::choice({"calls", "failures", "time"}), "The most first."}, "calls")};
  const Fields key = {
      occasional({"routine", frame_schema(), "The kernel's function that serves the call."}),

      occasional({"status", schema::nullable(schema::address()), "Such as 0xc0000034; null if the exit is not known."}),
      occasional({"status_name", nullable_text(), "Its name, if it is a common one."})};
  const Fields unpaired = {
      {"without_thread", schema::integer(), "Calls without a status, since no context switch tells their thread."},
      {"exits_without_entry", schema::integer(), "Exits of calls entered before the range, or by an unknown thread."}};
  return {.path = "system-calls",
          .summary = "Count system calls by routine and status",
          .parameters = own + place_parameters(),
          .reply = scheduler_page(key + cpu_owner_fields() + system_call_count_fields(),
                                  system_call_count_fields() + unpaired),
          .errors = {ErrorCode::kTooLarge}};
}

}  // namespace

void add_cpu_scheduler_routes(RouteTable& routes, storage::Store& store) {
  add_cpu_route(routes, store, cpu_time_route(), list_cpu_times);
  add_cpu_route(routes, store, cpu_waits_route(), list_cpu_waits);
  add_cpu_route(routes, store, cpu_wakes_route(), list_cpu_wakes);
  add_cpu_route(routes, store, system_calls_route(), list_system_calls);
}

}  // namespace etwlens::api
