#include <nlohmann/json.hpp>

#include "api/routes/analysis.h"
#include "api/routes/filters.h"
#include "api/routes/resources.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"
#include "storage/queries/interrupts/question.h"
#include "storage/queries/interrupts/totals.h"
#include "storage/store.h"
#include "storage/symbols/symbolizer.h"

namespace etwlens::api {
namespace {

using interrupts::Kind;
using storage::InterruptGrouping;
using InterruptAnswer = Json (*)(const Request& request, storage::TraceReader& reader, storage::InterruptScan& scan);

Schema interrupt_kind_schema() {
  return schema::choice({interrupts::kKindNames.begin(), interrupts::kKindNames.end()});
}

Fields interrupt_parameters() {
  return processor_range_parameters() +
         Fields{{"kind", interrupt_kind_schema(), "Only DPCs, or only ISRs."},
                {"module", schema::text(), "Only this driver, such as ndis or ndis.sys, in any case."}};
}

storage::InterruptFilter requested_interrupts(const Request& request, const storage::TraceInfo& trace) {
  storage::InterruptFilter filter{.range = requested_range(request, trace),
                                  .cpu = requested_processor(request, trace),
                                  .module = request.find<std::string>("module")};
  if (const auto kind = request.find<std::string>("kind")) filter.kind = *kind == "dpc" ? Kind::kDpc : Kind::kIsr;
  return filter;
}

InterruptGrouping requested_interrupt_grouping(const Request& request) {
  const auto group = request.get<std::string>("group");
  if (group == "module") return InterruptGrouping::kModule;
  if (group == "routine") return InterruptGrouping::kRoutine;
  return group == "cpu" ? InterruptGrouping::kCpu : InterruptGrouping::kKind;
}

std::function<Reply(const Request&)> interrupt_handler(storage::Store& store, InterruptAnswer answer) {
  return [&store, answer](const Request& request) -> Json {
    storage::TraceReader reader = read_trace(store, request);
    const storage::InterruptFilter filter = requested_interrupts(request, reader.info());
    storage::UnknownLayouts unknown_layouts(filter.range);
    storage::InterruptScan scan(reader, filter, unknown_layouts);
    Json reply = answer(request, reader, scan);
    add_answer_fields(reply, reader, filter.range, storage::kInterruptQuestion);
    add_unknown_layouts(reply, unknown_layouts);
    return reply;
  };
}

Schema interrupt_total_schema() {
  return schema::object(
      {{"kind", interrupt_kind_schema(), "A deferred procedure call, or an interrupt service routine."},
       {"module", nullable_text(), "The driver, unless grouped by cpu or outside any."},
       {"routine", schema::nullable(frame_schema()), "The routine, if grouped by it."},
       {"cpu", nullable_integer(), "The processor, if grouped by it."},
       {"count", schema::integer(), "How many runs began in the range."},
       {"total_ns", schema::integer(), "Their whole length, with whatever interrupted them."},
       {"max_ns", schema::integer(), "The longest."},
       {"max_ts", schema::integer(), "When that began."},
       {"over_limit", schema::integer(), "How many took over 100 us (DPC) or 25 us (ISR), as drivers should not."},
       {"unclaimed", schema::integer(), "How many ISRs found that their device had not asked."},
       {"last_ts", schema::integer(), "When the last one ended."}});
}

Json list_interrupt_totals(const Request& request, storage::TraceReader& reader, storage::InterruptScan& scan) {
  const InterruptGrouping grouping = requested_interrupt_grouping(request);
  const bool by_cpu = grouping == InterruptGrouping::kCpu;
  const storage::InterruptTotals totals = storage::total_interrupts(scan, grouping);
  Json page = page_of(request, totals.groups, [&](const storage::InterruptTotal& group) -> Json {
    const storage::StoredInterrupt& run = group.longest;
    return {{"kind", interrupts::kind_name(run.kind())},
            {"module", by_cpu ? Json() : text_or_null(std::string(run.module_name()))},
            {"routine", group.has_one_routine ? frame_json(reader.symbols().frame(run.module, run.routine)) : Json()},
            {"cpu", by_cpu ? Json(run.cpu) : Json()},
            {"count", group.count},
            {"total_ns", group.total},
            {"max_ns", run.duration()},
            {"max_ts", run.span.from},
            {"over_limit", group.over_limit},
            {"unclaimed", group.unclaimed},
            {"last_ts", group.last_end}};
  });
  for (size_t kind = 0; kind < interrupts::kKindNames.size(); ++kind) {
    page[std::string(interrupts::kKindNames[kind])] = {{"count", totals.count_by_kind[kind]},
                                                       {"total_ns", totals.time_by_kind[kind]}};
  }
  return page;
}

Fields interrupt_kind_total_fields() {
  const Schema total = schema::object(
      {{"count", schema::integer(), "How many runs."}, {"total_ns", schema::integer(), "Their whole length."}});
  return {{"dpc", total, "All the DPCs that match."}, {"isr", total, "All the ISRs that match."}};
}

Schema interrupt_run_schema() {
  return schema::object(
      {{"ts", schema::integer(), "When it began."},
       {"duration_ns", schema::integer(), "How long it took, with whatever interrupted it."},
       {"cpu", schema::integer(), "Its processor."},
       {"kind", interrupt_kind_schema(), "A DPC or an ISR."},
       {"variety", schema::text(), "Of a DPC: ordinary, timer or threaded. Of an ISR: line, message or passive."},
       {"routine", frame_schema(), "What ran."},
       {"vector", nullable_integer(), "An ISR's interrupt vector."},
       {"event_id", schema::integer(), "The id of its event."}});
}

Json list_longest_interrupts(const Request& request, storage::TraceReader& reader, storage::InterruptScan& scan) {
  return page_of(request, storage::longest_interrupts(scan, kMaxLimit),
                 [&](const storage::StoredInterrupt& run) -> Json {
                   return {{"ts", run.span.from},
                           {"duration_ns", run.duration()},
                           {"cpu", run.cpu},
                           {"kind", interrupts::kind_name(run.kind())},
                           {"variety", interrupts::variety_name(run.variety)},
                           {"routine", frame_json(reader.symbols().frame(run.module, run.routine))},
                           {"vector", integer_or_null(run.vector)},
                           {"event_id", run.event}};
                 });
}

Json show_interrupt_timeline(const Request& request, storage::TraceReader& reader, storage::InterruptScan& scan) {
  const Buckets buckets = requested_buckets(request, requested_range(request, reader.info()));
  return named_series_json(buckets,
                           storage::interrupts_over_time(scan, requested_interrupt_grouping(request), buckets));
}

Fields interrupt_group_parameter(const std::vector<std::string>& choices) {
  return {with_default({"group", schema::choice(choices), "What to add up by. DPCs and ISRs are always apart."},
                       choices.front())};
}

}  // namespace

void add_interrupt_routes(RouteTable& routes, storage::Store& store) {
  routes.add({.method = "GET",
              .path = "/traces/{id}/interrupts",
              .summary = "Add up DPC and ISR time by driver, routine or processor, the most first",
              .lane = Lane::kLong,
              .parameters = interrupt_parameters() + interrupt_group_parameter({"module", "routine", "cpu"}),
              .reply = schema::page(interrupt_total_schema(), interrupt_kind_total_fields() + checked_answer_fields()),
              .handler = interrupt_handler(store, list_interrupt_totals)});
  routes.add({.method = "GET",
              .path = "/traces/{id}/interrupts/longest",
              .summary = "List the 10,000 longest DPCs and ISRs, the longest first",
              .lane = Lane::kLong,
              .parameters = interrupt_parameters(),
              .reply = schema::page(interrupt_run_schema(), checked_answer_fields()),
              .handler = interrupt_handler(store, list_longest_interrupts)});
  routes.add({.method = "GET",
              .path = "/traces/{id}/interrupts/timeline",
              .summary = "Show the nanoseconds spent in DPCs and ISRs over time",
              .lane = Lane::kLong,
              .parameters =
                  interrupt_parameters() + interrupt_group_parameter({"kind", "module", "cpu"}) + bucket_parameters(),
              .reply = schema::object(named_series_fields() + checked_answer_fields()),
              .errors = {ErrorCode::kTooLarge},
              .handler = interrupt_handler(store, show_interrupt_timeline)});
}

}  // namespace etwlens::api
