#include <algorithm>
#include <array>

#include <nlohmann/json.hpp>

#include "api/routes/analysis.h"
#include "api/routes/power/power_route.h"
#include "api/routes/resources.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"
#include "decoder/base/text.h"
#include "storage/queries/power/concurrency.h"
#include "storage/queries/power/questions.h"
#include "storage/queries/power/rundown_tables.h"
#include "storage/queries/power/summary.h"
#include "storage/queries/power/timeline.h"
#include "storage/store.h"

namespace etwlens::api {
namespace {

// By storage::IdleSource.
constexpr std::array kIdleSourceNames = {"none", "idle_events", "context_switches"};

Field idle_source_field() {
  return {"idle_source", schema::choice({kIdleSourceNames.begin(), kIdleSourceNames.end()}),
          "What the idle states are read from. Context switches give the idle thread's time and its last state."};
}

Json idle_source_json(const storage::PowerTrace& trace) {
  return kIdleSourceNames[static_cast<size_t>(trace.idle_source())];
}

Schema hwp_schema() {
  return schema::nullable(schema::named(
      "HwpRequest",
      schema::object({{"raw", schema::address(), "The value itself. The rest holds only for Intel's HWP."},
                      {"minimum", schema::integer(), "The least performance, in the processor's units."},
                      {"maximum", schema::integer(), "The most performance."},
                      {"desired", schema::integer(), "The performance wanted; 0 lets the hardware choose."},
                      {"epp", schema::integer(), "0 favours speed, and 255 energy."},
                      occasional({"activity_window_us", schema::integer(), "Only in a 64-bit request."}),
                      occasional({"package_control", schema::boolean(), "Only in a 64-bit request."})})));
}

Json hwp_json(std::optional<uint64_t> bits, bool is_whole_register) {
  if (!bits) return nullptr;
  const power::HwpRequest request(*bits);
  Json json = {{"raw", hex_address(request.raw)},
               {"minimum", request.minimum},
               {"maximum", request.maximum},
               {"desired", request.desired},
               {"epp", request.epp}};
  if (is_whole_register) {
    json["activity_window_us"] = request.activity_window_us;
    json["package_control"] = request.package_control;
  }
  return json;
}

std::string mean_field_name(const power::GaugeInfo& info) {
  return info.gauge == power::Gauge::kMhz ? "mean_mhz" : std::string(info.name);
}

Schema processor_power_schema() {
  const Schema by_state = schema::map(schema::integer());
  Fields fields = {
      {"cpu", schema::integer(), "The processor."},
      {"residency_ns", by_state, "The time in each state: C0 is running, and `idle` is of unrecorded depth."},
      {"unknown_ns", schema::integer(), "The rest of the range, for which events are missing."},
      {"clipped", schema::boolean(), "Whether an idle period without an entry or an exit was counted to the edge."},
      {"target_residency_ns", by_state, "The time for which each state was the one to enter next."},
      {"wakes", by_state, "How often it woke from each state."},
      {"never_woke", schema::boolean(), "Whether its last idle entry has no exit by the trace's end."},
      {"asleep_since_ts", nullable_integer(), "The ts of that entry."},
      {"utilization_percent", nullable_number(), "The share of time that it was busy, by Windows' own reports."},
      {"utility_percent", nullable_number(), "The same, times its performance: 100 is always busy at nominal speed."},
      {"nominal_mhz", nullable_integer(), "The frequency that is 100%."},
      {"hwp", hwp_schema(), "The performance request at the range's end."}};
  for (const power::GaugeInfo& info : power::kGauges) {
    if (info.is_quantity) fields.push_back({mean_field_name(info), nullable_number(), std::string(info.meaning)});
  }
  return schema::object(fields);
}

// Every processor lists the states that any has, so that the columns of a table agree.
template <typename ByState>
auto by_state_writer(const storage::PowerSummary& summary, ByState storage::ProcessorPower::*member) {
  std::array<bool, power::kUnknownState> is_used{};
  summary.processors.for_each([&](uint16_t /*cpu*/, const storage::ProcessorPower& processor) {
    for (size_t state = 0; state < is_used.size(); ++state) is_used[state] |= (processor.*member)[state] != 0;
  });
  return [is_used, member](const storage::ProcessorPower& processor) {
    Json json = Json::object();
    for (power::CState state = 0; state < power::kUnknownState; ++state) {
      if (is_used[state]) json[power::state_name(state)] = (processor.*member)[state];
    }
    return json;
  };
}

Json show_power(const Request& /*request*/, storage::PowerTrace& trace) {
  using storage::ProcessorPower;
  const storage::PowerSummary summary = storage::summarize_power(trace);
  const auto residency_json = by_state_writer(summary, &ProcessorPower::residency);
  const auto target_residency_json = by_state_writer(summary, &ProcessorPower::target_residency);
  const auto wakes_json = by_state_writer(summary, &ProcessorPower::wakes);
  Json cpus = Json::array();
  summary.processors.for_each([&](uint16_t cpu, const ProcessorPower& processor) {
    Json json = {{"cpu", cpu},
                 {"residency_ns", residency_json(processor)},
                 {"unknown_ns", trace.range().to - trace.range().from - processor.known_time()},
                 {"clipped", processor.is_clipped},
                 {"target_residency_ns", target_residency_json(processor)},
                 {"wakes", wakes_json(processor)},
                 {"never_woke", processor.asleep_since.has_value()},
                 {"asleep_since_ts", integer_or_null(processor.asleep_since)},
                 {"utilization_percent", number_or_null(processor.utilization_percent.value())},
                 {"utility_percent", number_or_null(processor.utility_percent.value())},
                 {"nominal_mhz", processor.nominal_mhz ? Json(*processor.nominal_mhz) : Json()},
                 {"hwp", hwp_json(processor.hwp_request, false)}};
    for (const power::GaugeInfo& info : power::kGauges) {
      if (info.is_quantity)
        json[mean_field_name(info)] = number_or_null(processor.gauges[index_of(info.gauge)].value());
    }
    cpus.push_back(std::move(json));
  });
  Json unseen = Json::array();
  summary.processors.for_each([&unseen](uint16_t cpu, const storage::ProcessorPower& processor) {
    if (processor.known_time() == 0) unseen.push_back(cpu);
  });
  return {{"idle_source", idle_source_json(trace)},
          {"mean_concurrency", number_or_null(summary.mean_concurrency())},
          {"unseen_cpus", std::move(unseen)},
          {"cpus", std::move(cpus)}};
}

Json show_power_timeline(const Request& request, storage::PowerTrace& trace) {
  const auto name = request.get<std::string>("metric");
  const storage::PowerMetric& metric = *std::ranges::find(storage::power_metrics(), name, &storage::PowerMetric::name);
  if (name == "concurrency" && trace.only_cpu()) {
    throw Error(ErrorCode::kInvalidArgument, "Concurrency is about all the processors together.",
                "Leave out `cpu`, or ask for metric=idle_state.");
  }
  const Buckets buckets = requested_buckets(request, trace.range());
  Json reply = named_series_json(buckets, metric.series(trace, buckets));
  add_answer_fields(reply, trace.reader(), trace.range(), *metric.question);
  return reply;
}

Field metric_parameter() {
  std::vector<std::string> names;
  for (const storage::PowerMetric& metric : storage::power_metrics()) names.emplace_back(metric.name);
  return with_default({"metric", schema::choice(names), "Which graph."}, names.front());
}

Fields concurrency_histogram_fields() {
  return {{"mean", nullable_number(), "How many processors ran at once, on average."},
          {"percent_by_count", schema::array(schema::number()), "The share of time with 0, 1, 2... of them running."}};
}

Json concurrency_histogram_json(const std::vector<double>& time_by_count) {
  double total = 0;
  for (const double time : time_by_count) total += time;
  Json shares = Json::array();
  for (const double time : time_by_count) shares.push_back(total > 0 ? 100 * time / total : 0);
  return {{"mean", number_or_null(power::mean_of_histogram(time_by_count))}, {"percent_by_count", std::move(shares)}};
}

Json show_concurrency(const Request& /*request*/, storage::PowerTrace& trace) {
  const storage::PowerConcurrency concurrency = storage::measure_concurrency(trace);
  Json nodes = Json::array();
  for (const storage::ParkingNodeConcurrency& node : concurrency.nodes) {
    nodes.push_back(concurrency_histogram_json(node.ticks_by_count));
    nodes.back()["cpus"] = node.cpus;
  }
  return {{"idle_source", idle_source_json(trace)},
          {"exact", concurrency_histogram_json(concurrency.time_by_count)},
          {"gaps", concurrency.gaps},
          {"parking_nodes", std::move(nodes)}};
}

Fields concurrency_fields() {
  const Fields node =
      concurrency_histogram_fields() + Fields{{"cpus", schema::array(schema::integer()), "The node's processors."}};
  return {idle_source_field(),
          {"exact", schema::object(concurrency_histogram_fields()), "From each idle entry and exit."},
          {"gaps", schema::integer(), "How often a processor's events were missing, which makes `exact` less so."},
          {"parking_nodes", schema::array(schema::object(node)), "From the histograms of Windows' periodic checks."}};
}

Fields table_entry_fields() {
  return {{"members", nullable_text(), "All its members, if the trace describes them."},
          {"raw", nullable_text(), "Its bytes in hex, if the trace does not."},
          {"event_id", schema::integer(), "The id of the event that holds it."}};
}

Json with_table_entry(Json json, const storage::PowerTableRow& row) {
  json["members"] = row.entry.members.empty() ? Json() : Json(events::to_text({row.entry.members}));
  json["raw"] = text_or_null(row.entry.raw);
  json["event_id"] = row.event;
  return json;
}

Json list_firmware_c_states(const Request& request, storage::PowerTrace& trace) {
  std::vector<storage::PowerTableRow> rows = storage::list_c_states(trace);
  std::erase_if(rows, [&trace](const auto& row) { return !trace.wants(static_cast<uint16_t>(row.owner)); });
  return page_of(request, rows, [](const storage::PowerTableRow& row) {
    const auto member = [&row](std::string_view word) {
      const std::optional<uint64_t> value = row.entry.member_like(word);
      return value ? Json(*value) : Json();
    };
    return with_table_entry({{"cpu", row.owner},
                             {"state", power::state_name(power::c_state_of(row.index).value_or(power::kUnknownState))},
                             {"latency_us", member("Latency")},
                             {"power_mw", member("Power")}},
                            row);
  });
}

Json list_qos_classes(const Request& request, storage::PowerTrace& trace) {
  return page_of(request, storage::list_qos_requests(trace), [](const storage::PowerTableRow& row) {
    return with_table_entry(
        {{"domain", row.owner}, {"index", row.index}, {"hwp", hwp_json(row.entry.member_like("SelectedState"), true)}},
        row);
  });
}

void add_power_table_routes(RouteTable& routes, storage::Store& store) {
  add_power_route(
      routes, store,
      {.path = "/c-states",
       .summary = "List the C-states that the firmware offers, with their latency and power",
       .question = &storage::kCStateQuestion,
       .item = schema::object(Fields{{"cpu", schema::integer(), "The processor."},
                                     {"state", schema::text(), "Its name in the other replies, such as C2."},
                                     {"latency_us", nullable_integer(), "The time to enter and leave it."},
                                     {"power_mw", nullable_integer(), "The mean power drawn in it."}} +
                              table_entry_fields()),
       .answer = list_firmware_c_states});
  add_power_route(routes, store,
                  {.path = "/qos",
                   .summary = "List the performance request of each quality-of-service class at the range's end",
                   .question = &storage::kQosQuestion,
                   .takes_cpu = false,
                   .item = schema::object(Fields{{"domain", schema::integer(), "The performance domain."},
                                                 {"index", schema::integer(), "The class's place in the event."},
                                                 {"hwp", hwp_schema(), "Its request."}} +
                                          table_entry_fields()),
                   .answer = list_qos_classes});
}

}  // namespace

void add_power_routes(RouteTable& routes, storage::Store& store) {
  add_power_route(
      routes, store,
      {.summary = "Sum up each processor's idle states, speed and load",
       .question = &storage::kPowerQuestion,
       .takes_cpu = false,
       .fields = {idle_source_field(),
                  {"mean_concurrency", nullable_number(), "How many processors ran at once, on average."},
                  {"unseen_cpus", schema::array(schema::integer()), "Of unknown state, so not counted in it."},
                  {"cpus", schema::array(processor_power_schema()), "By number. Means weigh by time."}},
       .answer = show_power});
  add_power_route(routes, store,
                  {.path = "/timeline",
                   .summary = "Show idle states, speed, load, concurrency or parking over time",
                   .parameters = Fields{metric_parameter()} + bucket_parameters(),
                   .fields = named_series_fields(),
                   .answer = show_power_timeline});
  add_power_route(routes, store,
                  {.path = "/concurrency",
                   .summary = "Show how many processors ran at once",
                   .question = &storage::kPowerQuestion,
                   .takes_cpu = false,
                   .fields = concurrency_fields(),
                   .answer = show_concurrency});
  add_idle_routes(routes, store);
  add_power_table_routes(routes, store);
}

}  // namespace etwlens::api
