#include "storage/queries/rules/hit_scan.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>
#include <sqlite3.h>

#include "decoder/base/text.h"
#include "storage/tables/typed_table.h"

namespace etwlens::storage {
namespace {

constexpr size_t kMaxConditionColumns = 32;
constexpr int kMaxDetailLetters = 2000;

enum HitColumn : size_t { kHitTs, kHitUntil, kHitCause, kHitFires, kHitValue, kHitPid, kHitDetails };

std::optional<size_t> column_named(const std::vector<std::string>& columns, std::string_view name) {
  const auto found = std::ranges::find_if(columns, [name](const auto& one) { return equals_ignoring_case(one, name); });
  return found != columns.end() ? std::optional(static_cast<size_t>(found - columns.begin())) : std::nullopt;
}

std::vector<std::string> checked_columns(TraceReader& reader, const RuleCondition& condition) {
  std::vector<std::string> columns = SqlRows(reader, condition.sql, {}).columns();
  if (!column_named(columns, "ts")) {
    throw Error(ErrorCode::kUnreadable, "The condition has no column named ts.",
                "Select the time of each firing, such as: SELECT min(ts) AS ts FROM events WHERE ...");
  }
  if (columns.size() > kMaxConditionColumns) {
    throw Error(ErrorCode::kUnreadable, fmt::format("The condition has more than {} columns.", kMaxConditionColumns),
                "Select only what a firing should tell.");
  }
  return columns;
}

// Without the semicolon that ends it, and the comments after that.
std::string bare_statement(const std::string& sql) {
  for (size_t at = sql.find(';'); at != std::string::npos; at = sql.find(';', at + 1)) {
    if (sqlite3_complete(sql.substr(0, at + 1).c_str()) != 0) return sql.substr(0, at);
  }
  return sql;
}

// Each hides the table of its name. SQLite folds them into the query, so the range skips chunks.
std::string narrowed_tables(TimeRange range) {
  std::string tables;
  const auto narrow = [&](std::string_view name) {
    tables += fmt::format("{0} AS NOT MATERIALIZED (SELECT * FROM main.{0} WHERE ts >= {1} AND ts < {2}),\n", name,
                          range.from, range.to);
  };
  narrow("events");
  for (const TypedTable* const table : typed_tables()) narrow(table->name);
  return tables;
}

std::string details_expression(const std::vector<std::string>& columns) {
  std::string pairs;
  for (size_t index = 0; index < columns.size(); ++index) {
    const auto is_named = [&](std::string_view name) { return equals_ignoring_case(columns[index], name); };
    if (is_named("ts") || is_named("until") || is_named("cause") || is_named("fires") || is_named("value")) continue;
    pairs += fmt::format(
        "{0}CAST(x'{1}' AS TEXT), CASE typeof(c{2}) WHEN 'text' THEN substr(c{2}, 1, {3})"
        " WHEN 'blob' THEN substr(hex(c{2}), 1, {3}) WHEN 'real' THEN iif(abs(c{2}) < 1e308, c{2}, NULL) ELSE c{2} END",
        pairs.empty() ? "" : ", ", hex_bytes(as_bytes(columns[index])), index, kMaxDetailLetters);
  }
  return fmt::format("json_object({})", pairs);
}

// Its columns are those of HitColumn.
std::string hit_query(TraceReader& reader, const RuleCondition& condition, TimeRange range) {
  const std::vector<std::string> columns = checked_columns(reader, condition);
  const auto column_or = [&columns](std::string_view name, std::string_view absent) {
    const std::optional<size_t> index = column_named(columns, name);
    return index ? fmt::format("c{}", *index) : std::string(absent);
  };
  std::string positions = "c0";
  for (size_t index = 1; index < columns.size(); ++index) positions += fmt::format(", c{}", index);
  range = range.within({-kMaxNanos, kMaxNanos});
  return fmt::format(
      "WITH {0}condition_rows({1}) AS (\n{2}\n)\n"
      "SELECT {3}, {4}, substr({5}, 1, {6}), ({7}) IS TRUE, {8}, {9}, {10} FROM condition_rows"
      " WHERE typeof({3}) IN ('text', 'blob') OR +{3} >= {11} AND +{3} < {12} ORDER BY 1",
      narrowed_tables({range.from - condition.window, range.to + condition.window}), positions,
      bare_statement(condition.sql), column_or("ts", ""), column_or("until", "NULL"), column_or("cause", "''"),
      kMaxDetailLetters, column_or("fires", "1"), column_or("value", "NULL"), column_or("pid", "NULL"),
      details_expression(columns), range.from, range.to);
}

std::optional<double> number_in(const Cell& cell) {
  if (const auto* const integer = std::get_if<int64_t>(&cell)) return static_cast<double>(*integer);
  const auto* const real = std::get_if<double>(&cell);
  return real != nullptr && std::isfinite(*real) ? std::optional(*real) : std::nullopt;
}

// `ts + 1e9` is a float.
std::optional<Nanos> time_in(const Cell& cell) {
  if (const auto* const integer = std::get_if<int64_t>(&cell)) return std::clamp(*integer, -kMaxNanos, kMaxNanos);
  const std::optional<double> real = number_in(cell);
  constexpr auto kLimit = static_cast<double>(kMaxNanos) / 2;
  return real ? std::optional(static_cast<Nanos>(std::clamp(*real, -kLimit, kLimit))) : std::nullopt;
}

}  // namespace

void check_condition(TraceReader& reader, const RuleCondition& condition) {
  const HitScan compiled(reader, condition, {}, SqlLimits().time);
}

HitScan::HitScan(TraceReader& reader, const RuleCondition& condition, TimeRange range, Nanos timeout)
    : rows_(reader, hit_query(reader, condition, range), {.time = timeout}) {}

std::optional<RuleHit> HitScan::next() {
  if (!rows_.next(row_)) return std::nullopt;
  const std::optional<Nanos> ts = time_in(row_[kHitTs]);
  if (!ts) {
    throw Error(ErrorCode::kUnreadable, "The condition gave a ts that is not a number.",
                "Select a table's ts, which counts nanoseconds, and not its time.");
  }
  RuleHit hit{.ts = *ts,
              .until = std::max(*ts, time_in(row_[kHitUntil]).value_or(*ts)),
              .fires = number_in(row_[kHitFires]) == 1,
              .value = number_in(row_[kHitValue]),
              .details = std::get<std::string>(std::move(row_[kHitDetails]))};
  if (auto* const cause = std::get_if<std::string>(&row_[kHitCause])) hit.cause = std::move(*cause);
  if (const auto* const pid = std::get_if<int64_t>(&row_[kHitPid]); pid != nullptr && *pid >= 0 && *pid < kNoId) {
    hit.pid = static_cast<uint32_t>(*pid);
  }
  return hit;
}

}  // namespace etwlens::storage
