#include "storage/queries/cpu/usage.h"

#include <algorithm>
#include <span>

#include <nlohmann/json.hpp>

#include "api/routes/analysis.h"
#include "api/routes/cpu/values.h"
#include "api/routes/filters.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"
#include "storage/queries/cpu/questions.h"
#include "storage/queries/cpu/sample_sources.h"

namespace etwlens::api {
namespace {

constexpr int64_t kMaxUsageSeries = 256;

// Samples come unevenly, so a span can hold one more than fits it. Shares are then of `all_in`, and add up to 100.
template <typename BusyIn, typename AllIn>
Json busy_percents(const Buckets& buckets, uint32_t processors, const BusyIn& busy_in, const AllIn& all_in) {
  Json percents = Json::array();
  for (size_t bucket = 0; bucket < buckets.count(); ++bucket) {
    const TimeRange span = buckets.span(bucket);
    const double capacity = static_cast<double>(span.to - span.from) * processors;
    percents.push_back(cpu_percent(busy_in(bucket), std::max(capacity, static_cast<double>(all_in(bucket)))));
  }
  return percents;
}

// A span that is shorter than the time between samples would hold all of one or nothing.
Buckets sampled_buckets(const Request& request, storage::TraceReader& reader, TimeRange range) {
  const Nanos period = std::max<Nanos>(storage::SamplePeriods(reader).at(range.from), 1);
  return {range, std::min(request.get<size_t>("buckets"), static_cast<size_t>((range.to - range.from) / period))};
}

bool uses_switches(const Request& request, const storage::TraceIndex& index) {
  if (const auto evidence = request.find<std::string>("evidence")) return *evidence == "switches";
  return !storage::can_answer(index, storage::kCpuSamplesQuestion) &&
         storage::can_answer(index, storage::kCpuTimeQuestion);
}

Reply show_cpu_usage(storage::TraceReader& reader, const Request& request) {
  const storage::EventFilter filter = requested_place(request, reader);
  const storage::ScheduleGroup group = requested_schedule_group(request);
  const bool is_exact = uses_switches(request, reader.index());
  const Buckets buckets =
      is_exact ? requested_buckets(request, filter.range) : sampled_buckets(request, reader, filter.range);
  const storage::CpuUsage usage = storage::cpu_usage(
      reader, filter, buckets, is_exact ? storage::UsageEvidence::kSwitches : storage::UsageEvidence::kSamples, group);
  const uint32_t processors = filter.cpu ? 1 : std::max(reader.info().cpus, 1U);

  Json reply = buckets_json(buckets);
  reply["evidence"] = is_exact ? "switches" : "samples";
  reply["cpus"] = processors;
  reply["busy_ns"] = usage.total();
  add_scheduler_flaws(reply, usage.flaws);
  add_answer_fields(reply, reader, filter.range, is_exact ? storage::kCpuTimeQuestion : storage::kCpuSamplesQuestion);
  const auto all_in = [&usage](size_t bucket) { return usage.busy[bucket]; };
  reply["busy_percent"] = busy_percents(buckets, processors, all_in, all_in);
  Json& list = reply["series"] = Json::array();
  for (const auto& series :
       std::span(usage.series).first(std::min(usage.series.size(), request.get<size_t>("series")))) {
    Json json = schedule_key_json(series.key, group);
    json["busy_ns"] = series.total;
    const auto own_in = [&series](size_t bucket) { return series.in(bucket); };
    json["busy_percent"] =
        series.key.cpu ? busy_percents(buckets, 1, own_in, own_in) : busy_percents(buckets, processors, own_in, all_in);
    list.push_back(std::move(json));
  }
  return reply;
}

Route cpu_usage_route() {
  const Fields own = {
      schedule_group_parameter({"process", "thread", "cpu"}),
      with_default({"series", schema::integer(0, kMaxUsageSeries), "How many of the busiest get a series."}, "8"),
      {"evidence", schema::choice({"samples", "switches"}),
       "By default samples, if there are any. Switches are exact."}};
  const Fields busy = {{"busy_ns", schema::integer(), "Time outside the idle threads."},
                       {"busy_percent", schema::array(schema::number()),
                        "The same in each span, of all `cpus`; in a processor's series, of that one."}};
  const Fields rest = {{"evidence", schema::choice({"samples", "switches"}), "What it was counted from."},
                       {"cpus", schema::integer(), "The processors that make 100 %."},
                       {"series", schema::array(schema::object(schedule_key_fields() + busy)), "The busiest first."}};
  return {.path = "usage",
          .summary = "Give processor use over time",
          .description = "From samples, there are no more spans than sample intervals.",
          .parameters = own + bucket_parameters() + place_parameters(),
          .reply = schema::object(bucket_fields() + busy + rest + scheduler_flaw_fields() + answer_fields())};
}

Reply list_cpu_counters(storage::TraceReader& reader, const Request& request) {
  const TimeRange range = requested_range(request, reader.info());
  Json reply =
      page_of(request, storage::sample_sources(reader, range), [](const storage::SampleSource& source) -> Json {
        return {{"source", source.source},
                {"name", source.name},
                {"interval", source.interval != 0 ? Json(source.interval) : Json()},
                {"samples", source.samples}};
      });
  add_answer_fields(reply, reader, range, storage::kCpuSamplesQuestion);
  return reply;
}

Route cpu_counters_route() {
  const Fields row = {{"source", schema::integer(), "Windows' number for it; 0 is the timer."},
                      {"name", schema::text(), "For the parameter `counter`."},
                      {"interval", nullable_integer(), "The counts between samples; for the timer, units of 100 ns."},
                      {"samples", schema::integer(), "How many lie in the range."}};
  return {.path = "counters",
          .summary = "List what was sampled: the timer and hardware counters",
          .parameters = range_parameters(),
          .reply = schema::page(schema::object(row), answer_fields())};
}

}  // namespace

void add_cpu_usage_routes(RouteTable& routes, storage::Store& store) {
  add_cpu_route(routes, store, cpu_usage_route(), show_cpu_usage);
  add_cpu_route(routes, store, cpu_counters_route(), list_cpu_counters);
}

}  // namespace etwlens::api
