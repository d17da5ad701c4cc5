#include "api/routes/cpu/query.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/routes/analysis.h"
#include "api/routes/choices.h"
#include "api/routes/cpu/values.h"
#include "api/routes/filters.h"
#include "api/routes/values.h"
#include "storage/queries/cpu/questions.h"
#include "storage/queries/cpu/sample_sources.h"

namespace etwlens::api {
namespace {

using storage::CpuMeasure;

// In the order of CpuMeasure and of CpuGroup.
constexpr auto kCpuMeasureNames = std::to_array<std::string_view>({"samples", "wait", "ready", "wake", "system_calls"});
constexpr auto kCpuGroupNames =
    std::to_array<std::string_view>({"process", "thread", "reason", "module", "function", "line", "instruction"});

bool measures_time(CpuMeasure measure) {
  return measure != CpuMeasure::kSamples && measure != CpuMeasure::kSystemCalls;
}

void refuse_unless_measured(const Request& request, std::string_view parameter, bool fits, std::string_view measures) {
  if (fits || !request.has(parameter)) return;
  throw Error(ErrorCode::kInvalidArgument,
              fmt::format("`{}` means nothing with measure={}.", parameter, request.get<std::string>("measure")),
              fmt::format("Leave it out, or use {}.", measures));
}

uint8_t requested_wait_reason(const std::string& name) {
  if (const std::optional<uint8_t> reason = cpu::find_wait_reason(name)) return *reason;
  throw Error(ErrorCode::kInvalidArgument, fmt::format("\"{}\" is not a wait reason.", name),
              "Take one from the trace's /cpu/waits, such as UserRequest or WrQueue.");
}

std::optional<TimeRange> requested_baseline(const Request& request, const storage::TraceInfo& trace) {
  const std::optional<Nanos> from = requested_time(request, "baseline_from", trace);
  const std::optional<Nanos> to = requested_time(request, "baseline_to", trace);
  if (!from && !to) return std::nullopt;
  const TimeRange span = pinned_span(request, trace);
  const TimeRange baseline{std::max(from.value_or(span.from), span.from), std::min(to.value_or(span.to), span.to)};
  if (baseline.from < baseline.to) return baseline;
  throw Error(ErrorCode::kInvalidArgument, "The baseline holds none of the trace's time.",
              "Give a baseline_from before baseline_to, both within the trace.");
}

Json unnamed_modules_json(const std::vector<storage::UnnamedModule>& modules) {
  Json list = Json::array();
  for (const auto& [module, pdb] : modules) {
    list.push_back({{"module", module->name}, {"detail", pdb.detail}, {"remedy", pdb.remedy}});
  }
  return list;
}

double rounded_change(const cpu::Weight& weight, const storage::CpuQuery& query) {
  return std::round(100 * storage::change_of(weight, query.baseline_scale())) / 100;
}

}  // namespace

Fields cpu_query_parameters() {
  return place_parameters() +
         Fields{with_default({"measure", choice_among(kCpuMeasureNames),
                              "What stacks are weighed by: samples; time waiting; time ready to run; time waiting, at "
                              "the stacks that ended it; or system calls."},
                             "samples"),
                {"counter", schema::text(), "Samples of this hardware counter, by name or number, not of the timer."},
                {"idle", schema::boolean(), "Whether idle samples count. Unless given, only by process or thread."},
                {"reason", schema::text(), "Only waits for this reason, such as WrQueue."}};
}

Fields cpu_comparison_parameters() {
  return cpu_query_parameters() + Fields{{"baseline_from", schema::time(), "Compare with the range from this time on."},
                                         {"baseline_to", schema::time(), "Compare with the range up to this time."}};
}

storage::CpuQuery requested_cpu_query(const Request& request, storage::TraceReader& reader) {
  storage::CpuQuery query{.measure = requested_choice<CpuMeasure>(request, "measure", kCpuMeasureNames).value(),
                          .filter = requested_place(request, reader),
                          .with_idle = request.find<bool>("idle").value_or(false)};
  refuse_unless_measured(request, "counter", query.measure == CpuMeasure::kSamples, "measure=samples");
  refuse_unless_measured(request, "idle", query.measure == CpuMeasure::kSamples, "measure=samples");
  refuse_unless_measured(request, "reason", measures_time(query.measure), "measure=wait, ready or wake");
  if (const auto counter = request.find<std::string>("counter"))
    query.source = storage::find_sample_source(reader, *counter);
  if (const auto reason = request.find<std::string>("reason")) query.wait_reason = requested_wait_reason(*reason);
  return query;
}

storage::CpuQuery requested_cpu_comparison(const Request& request, storage::TraceReader& reader) {
  storage::CpuQuery query = requested_cpu_query(request, reader);
  query.baseline = requested_baseline(request, reader.info());
  return query;
}

const storage::Question& question_of(const storage::CpuQuery& query) {
  switch (query.measure) {
    case CpuMeasure::kSamples: return storage::kCpuSamplesQuestion;
    case CpuMeasure::kWake: return storage::kThreadWakesQuestion;
    case CpuMeasure::kSystemCalls: return storage::kSystemCallsQuestion;
    default: return storage::kThreadWaitsQuestion;
  }
}

std::vector<std::string> cpu_group_names(storage::CpuGroup first) {
  return {kCpuGroupNames.begin() + static_cast<size_t>(first), kCpuGroupNames.end()};
}

std::string_view cpu_group_name(storage::CpuGroup group) {
  return kCpuGroupNames.at(static_cast<size_t>(group));
}

storage::CpuGroup requested_cpu_group(const Request& request) {
  return requested_choice<storage::CpuGroup>(request, "group", kCpuGroupNames).value();
}

std::string requested_cpu_function(const Request& request) {
  std::string name = request.get<std::string>("function");
  // A URL turns the + of "tcpip+0x1a2b" into a space.
  if (const size_t space = name.rfind(" 0x"); space != std::string::npos) name[space] = '+';
  return name;
}

Fields cpu_summary_fields() {
  const Fields baseline = {coverage_field(),
                           {"total", schema::integer(), "The weight of all its stacks."},
                           {"scale", schema::number(), "The range's length over the baseline's."}};
  const Fields unnamed = {{"module", schema::text(), "The module's name."},
                          {"detail", schema::text(), "Why its PDB is not at hand."},
                          {"remedy", schema::text(), "What to do about it."}};
  return Fields{{"samples", schema::integer(), "The samples, waits or calls that match, idle samples included."},
                {"idle_samples", schema::integer(), "Samples of the idle thread outside DPCs and interrupts."},
                {"total", schema::integer(), "The weight of all the stacks that count."},
                {"unit", schema::choice({"samples", "ns", "calls"}), "Of every weight in the reply."},
                {"interval_ns", nullable_integer(), "The time that a timer sample stands for, if the trace tells it."},
                {"without_stack", schema::integer(), "How many have no stack. A sample still has its instruction."},
                {"incomplete_stacks", schema::integer(), "How many lack a part of their stack."},
                {"unnamed_modules", schema::array(schema::object(unnamed)), "The heaviest few modules without a PDB."},
                {"baseline", schema::nullable(schema::object(baseline)), "The range compared with."}} +
         scheduler_flaw_fields() + answer_fields();
}

Json cpu_summary_json(storage::TraceReader& reader, const storage::CpuQuery& query,
                      const storage::CpuSummary& summary) {
  const bool is_sampled = query.measure == CpuMeasure::kSamples;
  const std::string_view counted = is_sampled ? "samples" : "calls";
  Json json = {{"samples", summary.counts.events},
               {"idle_samples", summary.counts.idle},
               {"total", summary.total.amount},
               {"unit", measures_time(query.measure) ? "ns" : counted},
               {"interval_ns", nullptr},
               {"without_stack", summary.counts.without_stack},
               {"incomplete_stacks", summary.counts.incomplete_stacks},
               {"unnamed_modules", unnamed_modules_json(summary.unnamed_modules)},
               {"baseline", nullptr}};
  if (is_sampled && query.source == cpu::kTimerSource) {
    const storage::SamplePeriods periods(reader);
    if (periods.are_recorded()) json["interval_ns"] = periods.at(query.filter.range.from);
  }
  if (query.baseline) {
    json["baseline"] = {{"coverage", coverage_json(reader.info(), *query.baseline)},
                        {"total", summary.total.baseline},
                        {"scale", query.baseline_scale()}};
  }
  add_scheduler_flaws(json, summary.counts.flaws);
  add_answer_fields(json, reader, query.filter.range, question_of(query));
  return json;
}

Fields cpu_weight_fields() {
  return {{"self", schema::integer(), "The weight of the stacks in which it is innermost."},
          {"total", schema::integer(), "The weight of the stacks that run through it."},
          occasional({"baseline_self", schema::integer(), "Its self in the baseline."}),
          occasional({"baseline_total", schema::integer(), "Its total in the baseline."}),
          occasional({"self_change", schema::number(), "self, less baseline_self times the baseline's scale."}),
          occasional({"total_change", schema::number(), "total, less baseline_total times the baseline's scale."})};
}

void add_cpu_weights(Json& json, const cpu::Weight& self, const cpu::Weight& total, const storage::CpuQuery& query) {
  json["self"] = self.amount;
  json["total"] = total.amount;
  if (!query.baseline) return;
  json["baseline_self"] = self.baseline;
  json["baseline_total"] = total.baseline;
  json["self_change"] = rounded_change(self, query);
  json["total_change"] = rounded_change(total, query);
}

}  // namespace etwlens::api
