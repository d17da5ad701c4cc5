#include <nlohmann/json.hpp>

#include "api/routes/analysis.h"
#include "api/routes/power/power_route.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"
#include "decoder/base/text.h"
#include "storage/queries/power/idle_detail.h"
#include "storage/queries/power/questions.h"
#include "storage/queries/power/wake_sources.h"
#include "storage/symbols/symbolizer.h"

namespace etwlens::api {
namespace {

Fields idle_time_fields() {
  const Schema state = schema::object(
      {{"state", schema::text(), "Such as C2."},
       {"periods", schema::integer(), "How many began in the range and are known to have ended."},
       {"failed", schema::integer(), "How many of them ended in an error."},
       {"total_ns", schema::integer(), "Their whole length, also past the range's end."},
       {"max_ns", schema::integer(), "The longest."},
       {"periods_by_bucket", schema::array(schema::integer()), "Below each limit, and then above the last."},
       {"forecasts", schema::integer(), "For how many Windows expected an end. The rest is about those."},
       {"mean_expected_ns", nullable_number(), "How long it expected them to last."},
       {"mean_actual_ns", nullable_number(), "How long they did."},
       {"woke_early", schema::integer(), "How many ended within half the time expected."}});
  return {{"bucket_limits_ns", schema::array(schema::integer()), "The limits between the buckets of idle time."},
          {"limits_from_trace", schema::boolean(), "False if the trace has none, and usual ones stand in."},
          {"states", schema::array(state), "The shallowest first."},
          {"incomplete", schema::integer(), "Periods that began in the range and have no known end."},
          {"expected_wake_reasons", schema::map(schema::integer()), "Entries by Windows' undocumented number."},
          {"properties", schema::map(schema::integer()), "Entries with each property, such as clock_owner."}};
}

Json show_idle_times(const Request& /*request*/, storage::PowerTrace& trace) {
  const storage::IdleTimes times = storage::measure_idle_times(trace);
  Json states = Json::array();
  for (const auto& [state, time] : times.states) {
    states.push_back({{"state", power::state_name(state)},
                      {"periods", time.periods},
                      {"failed", time.failed},
                      {"total_ns", time.total},
                      {"max_ns", time.longest},
                      {"periods_by_bucket", time.periods_by_bucket},
                      {"forecasts", time.forecasts},
                      {"mean_expected_ns", number_or_null(time.expected.value())},
                      {"mean_actual_ns", number_or_null(time.actual.value())},
                      {"woke_early", time.woke_early}});
  }
  Json reasons = Json::object();
  for (const auto& [reason, count] : times.by_expected_wake_reason) reasons[std::to_string(reason)] = count;
  Json properties = Json::object();
  for (size_t bit = 0; bit < times.by_property.size(); ++bit) {
    if (times.by_property[bit] != 0) properties[std::string(power::kPropertyNames[bit])] = times.by_property[bit];
  }
  return {{"bucket_limits_ns", times.bucket_limits},
          {"limits_from_trace", times.has_own_limits},
          {"states", std::move(states)},
          {"incomplete", times.incomplete},
          {"expected_wake_reasons", std::move(reasons)},
          {"properties", std::move(properties)}};
}

Schema idle_selection_schema() {
  const Schema veto = schema::object({{"code", schema::text(), "As recorded, in hex."},
                                      {"reason", schema::text(), "In words, or the code if the trace has none."},
                                      {"count", schema::integer(), "How many deeper states it ruled out."}});
  return schema::object({{"scope", schema::choice({"processor", "platform"}), "Whose state was chosen."},
                         {"state", schema::text(), "Such as C2; a platform's states have numbers."},
                         {"count", schema::integer(), "How often it was chosen."},
                         {"vetoes", schema::array(veto), "Why none deeper was, the commonest first."}});
}

Json list_idle_selections(const Request& request, storage::PowerTrace& trace) {
  return page_of(request, storage::count_idle_selections(trace), [](const storage::IdleSelectionCount& row) -> Json {
    Json vetoes = Json::array();
    for (const storage::IdleVetoCount& veto : row.vetoes) {
      vetoes.push_back({{"code", hex_address(veto.code)}, {"reason", veto.reason}, {"count", veto.count}});
    }
    return {{"scope", row.selection.scope()},
            {"state", row.selection.state_text()},
            {"count", row.count},
            {"vetoes", std::move(vetoes)}};
  });
}

Schema exit_latency_schema() {
  return schema::object({{"platform_state", schema::integer(), "The platform's idle state that was left."},
                         {"processor_state", schema::text(), "The processor's, such as C3."},
                         {"samples", schema::integer(), "How many exits were measured."},
                         {"invalid", schema::integer(), "How many measurements failed."},
                         {"mean_return_ns", nullable_number(), "The return latency."},
                         {"max_return_ns", nullable_integer(), "Its highest value."},
                         {"mean_total_ns", nullable_number(), "The total latency."},
                         {"max_total_ns", nullable_integer(), "Its highest value."}});
}

Json list_exit_latencies(const Request& request, storage::PowerTrace& trace) {
  return page_of(request, storage::measure_exit_latencies(trace), [](const storage::ExitLatencies& row) -> Json {
    return {{"platform_state", row.platform_state},
            {"processor_state", power::state_name(row.processor_state)},
            {"samples", row.samples},
            {"invalid", row.invalid},
            {"mean_return_ns", number_or_null(row.return_ns.value())},
            {"max_return_ns", row.samples != 0 ? Json(row.longest_return) : Json()},
            {"mean_total_ns", number_or_null(row.total_ns.value())},
            {"max_total_ns", row.samples != 0 ? Json(row.longest_total) : Json()}};
  });
}

Schema wake_source_schema() {
  return schema::object({{"cause", schema::choice({power::kWakeCauseNames.begin(), power::kWakeCauseNames.end()}),
                          "What ran first. With nothing recorded: on_time if it slept as long as Windows expected."},
                         {"routine", schema::nullable(frame_schema()), "The ISR or the DPC."},
                         {"tid", nullable_integer(), "The thread."},
                         {"pid", nullable_integer(), "Its process."},
                         {"process_id", nullable_integer(), "That process's one lifetime."},
                         {"process", nullable_text(), "The process's name."},
                         {"wakes", schema::integer(), "How often a processor woke for it."},
                         {"mean_sleep_ns", nullable_number(), "How long the processor had slept."}});
}

Json list_wake_sources(const Request& request, storage::PowerTrace& trace) {
  const storage::WakeSources found = storage::find_wake_sources(trace);
  storage::Symbolizer& symbols = trace.reader().symbols();
  Json page = page_of(request, found.sources, [&symbols](const storage::WakeSource& source) -> Json {
    return {{"cause", power::kWakeCauseNames[static_cast<size_t>(source.cause)]},
            {"routine", source.routine ? frame_json(symbols.frame(source.module, *source.routine)) : Json()},
            {"tid", id_or_null(source.tid)},
            {"pid", id_or_null(source.process != nullptr ? source.process->pid : kNoId)},
            {"process_id", process_id_or_null(source.process)},
            {"process", process_name_or_null(source.process)},
            {"wakes", source.wakes},
            {"mean_sleep_ns", number_or_null(source.slept.value())}};
  });
  page["wakes"] = found.wakes;
  return page;
}

}  // namespace

void add_idle_routes(RouteTable& routes, storage::Store& store) {
  add_power_route(routes, store,
                  {.path = "/idle",
                   .summary = "Show how long the processors slept in each state, and how long Windows expected",
                   .question = &storage::kIdleQuestion,
                   .fields = idle_time_fields(),
                   .answer = show_idle_times});
  add_power_route(routes, store,
                  {.path = "/selections",
                   .summary = "Count the idle states that were chosen, and why deeper ones were refused",
                   .question = &storage::kIdleSelectionQuestion,
                   .item = idle_selection_schema(),
                   .answer = list_idle_selections});
  add_power_route(routes, store,
                  {.path = "/exit-latency",
                   .summary = "Show how long the platform took to wake",
                   .question = &storage::kExitLatencyQuestion,
                   .item = exit_latency_schema(),
                   .answer = list_exit_latencies});
  add_power_route(routes, store,
                  {.path = "/wakes",
                   .summary = "List what the processors woke for, the commonest first",
                   .question = &storage::kIdleQuestion,
                   .fields = {{"wakes", schema::integer(), "All wakes in the range."}},
                   .item = wake_source_schema(),
                   .answer = list_wake_sources});
}

}  // namespace etwlens::api
