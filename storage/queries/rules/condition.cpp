#include "storage/queries/rules/condition.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "decoder/events/providers.h"
#include "storage/queries/cpu/sample_sources.h"
#include "storage/queries/cpu/switch_scan.h"
#include "storage/queries/interrupts/interrupt_scan.h"
#include "storage/queries/io/packet_scan.h"

namespace etwlens::storage {
namespace {

std::string sql_literal(std::string_view text) {
  std::string literal = "'";
  for (const char letter : text) literal.append(letter == '\'' ? 2 : 1, letter);
  return literal + '\'';
}

// "orders" also means "orders.exe", as people type it.
std::string and_file_is(std::string_view column, const std::string& name, std::string_view extension) {
  if (name.empty()) return "";
  const std::string also = name.find('.') == std::string::npos ? ", " + sql_literal(name + std::string(extension)) : "";
  return fmt::format(" AND {} COLLATE NOCASE IN ({}{})", column, sql_literal(name), also);
}

std::string and_process_is(const std::string& name) {
  return and_file_is("process", name, ".exe");
}

// A DPC is logged when it ends.
Nanos start_of_routine(const StoredEvent& event) {
  const auto run = interrupts::read_routine_run(event.record(), event.ts(), event.clock());
  return run ? run->span.from : event.ts();
}

}  // namespace

std::string missing_evidence(const RuleCondition& condition, const TraceIndex& index) {
  if (!condition.is_evidence || std::ranges::any_of(index.types, condition.is_evidence)) return "";
  return fmt::format("The trace has nothing for this condition to judge. {}", condition.advice);
}

RuleCondition high_cpu_condition(double percent, Nanos span, const std::string& process) {
  const int64_t seconds = (span + kNanosPerSecond - 1) / kNanosPerSecond;
  constexpr auto kSql = R"(WITH seconds AS (
  SELECT ts, sum({0}) AS load, max(busy_ns), pid, process FROM cpu_load WHERE busy_ns > 0{1} GROUP BY ts
), averages AS (
  SELECT *, round(sum(load) OVER (ORDER BY ts RANGE {2} PRECEDING) / {3}, 1) AS value FROM seconds
)
SELECT ts, ts + {4} AS until, value, value >= {5} AS fires, pid, process FROM averages)";
  return {.sql = fmt::format(kSql, process.empty() ? "percent" : "busy_ns / 1e7", and_process_is(process),
                             (seconds - 1) * kNanosPerSecond, seconds, seconds * kNanosPerSecond, percent),
          .window = seconds * kNanosPerSecond,
          .is_evidence = [](const TypeInfo& type) { return is_cpu_timer_sample(type) || is_context_switch(type); },
          .advice = "Record the source cpu."};
}

RuleCondition long_dpc_condition(Nanos duration, const std::string& module) {
  // Each long one, and the longest of the others in each second.
  constexpr auto kSql =
      R"(SELECT ts, max(duration_ns) AS value, duration_ns >= {0} AS fires, module, symbol, cpu, event_id
FROM interrupts WHERE kind = 'dpc'{1}
GROUP BY ts / 1000000000, iif(duration_ns >= {0}, event_id, 0))";
  return {.sql = fmt::format(kSql, duration, and_file_is("module", module, ".sys")),
          .is_evidence = is_interrupt_record,
          .advice = "Record the source dpc.",
          .row_time = start_of_routine};
}

RuleCondition retransmit_condition(int64_t count, Nanos span, const std::string& process) {
  constexpr auto kSql = R"(WITH counted AS (
  SELECT *, count(*) OVER (ORDER BY ts RANGE {0} PRECEDING) AS value FROM network WHERE operation = 'retransmit'{1}
)
SELECT ts, ts + {0} AS until, value, value >= {2} AS fires, pid, process, remote_address, remote_port FROM counted)";
  return {.sql = fmt::format(kSql, span, and_process_is(process), count),
          .window = span,
          .is_evidence = is_packet_record,
          .advice = "Record the source network."};
}

RuleCondition heap_growth_condition(uint64_t bytes, Nanos span, const std::string& process) {
  constexpr auto kSql = R"(WITH grown AS (
  SELECT *, bytes - min(bytes) OVER (PARTITION BY process_id ORDER BY ts RANGE {0} PRECEDING) AS value
  FROM heap_snapshots WHERE complete{1}
)
SELECT ts, ts + {0} AS until, process_id AS cause, value, value >= {2} AS fires, pid, process, snapshot, bytes FROM grown)";
  return {.sql = fmt::format(kSql, span, and_process_is(process), bytes),
          .window = span,
          .is_evidence = [](const TypeInfo& type) { return type.type.provider == providers::kHeapSnapshot; },
          .advice = "Take or schedule heap snapshots."};
}

RuleCondition event_condition(const std::string& name, const std::string& provider, const std::string& process) {
  std::string sql =
      "SELECT ts, id AS cause, id AS event_id, name, pid, process, message, fields FROM events WHERE true";
  if (!name.empty()) sql += fmt::format(" AND name = {} COLLATE NOCASE", sql_literal(name));
  const std::optional<Guid> guid = Guid::parse(provider);
  if (guid) {
    sql += fmt::format(" AND provider = '{}'", guid->to_string());
  } else if (!provider.empty()) {
    sql += fmt::format(" AND provider_name = {} COLLATE NOCASE", sql_literal(provider));
  }
  const auto is_meant = [name, provider, guid](const TypeInfo& type) {
    return (name.empty() || equals_ignoring_case(type.name, name)) &&
           (provider.empty() || type.type.provider == guid || equals_ignoring_case(type.provider_name, provider));
  };
  return {.sql = sql + and_process_is(process),
          .is_evidence = is_meant,
          .advice = "No such event has come yet. The trace's /event-types has the names of those that have."};
}

}  // namespace etwlens::storage
