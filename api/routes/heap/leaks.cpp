#include "api/routes/heap/leaks.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/routes/filters.h"
#include "api/routes/heap/report.h"
#include "api/routes/heap/values.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"
#include "decoder/base/text.h"
#include "storage/queries/heap/naming.h"
#include "storage/store.h"

namespace etwlens::api {
namespace {

using storage::HeapLeaks;
using storage::SnapshotInfo;

constexpr double kNanosPerHour = 3600.0 * kNanosPerSecond;
constexpr double kMaxRate = 1e18;

Schema leak_row_schema() {
  std::vector<std::string> verdicts;
  for (uint8_t verdict = 0; verdict <= static_cast<uint8_t>(heap::Verdict::kReleased); ++verdict) {
    verdicts.emplace_back(name_of(heap::Verdict{verdict}));
  }
  const Schema usages = schema::array(schema::object(
      {{"blocks", schema::integer(), "How many blocks."}, {"bytes", schema::integer(), "Their sizes, summed."}}));
  const Schema sizes = schema::array(schema::object(
      {{"size", schema::integer(), "In bytes."}, {"blocks", schema::integer(), "How many blocks have it."}}));
  return report_row_schema(
      {occasional({"verdict", schema::choice(verdicts), "Of a group, its gravest. What is suppressed has none."}),
       occasional({"leaked_bytes", schema::integer(), "What a leak or a growing buffer took over the series."}),
       occasional({"bytes_per_hour", nullable_integer(), "The rate of leaked_bytes, or else of bytes_delta."}),
       occasional({"series", usages, "What was live in each snapshot."}),
       occasional({"survivors", usages, "The last snapshot's blocks, by the snapshot in which they first appeared."}),
       occasional({"freed_survivors", schema::integer(), "Blocks that were in two snapshots running, and then went."}),
       occasional({"usual_sizes", sizes, "The commonest sizes of its blocks."})});
}

Fields summary_fields() {
  return {{"leaking_stacks", schema::integer(), "How many stacks have the verdict leaking."},
          {"leaked_bytes", schema::integer(), "The sum over leaks and growing buffers that are not suppressed."},
          {"bytes_delta", schema::integer(), "The growth in live bytes from first to last: the sum of all rows."},
          {"blocks_delta", schema::integer(), "The growth in live blocks."},
          {"committed_bytes_delta", nullable_integer(), "The growth in what the heaps took from Windows."},
          {"duration_ns", nullable_integer(), "From the first snapshot to the last."},
          {"stacks", schema::integer(), "The number of rows on all pages, before grouping."},
          {"warnings", schema::array(schema::text()), "Reasons to read the rows with care."},
          {"snapshots", schema::array(snapshot_schema()), "Those that were judged, oldest first."}};
}

Json summary_json(const HeapLeaks& leaks, const heap::Report& report) {
  const auto is_leaking = [](const heap::Row& row) {
    return row.finding != nullptr && row.finding->judgement.verdict == heap::Verdict::kLeaking;
  };
  Json snapshots = Json::array();
  for (const storage::LoadedSnapshot& snapshot : leaks.snapshots) snapshots.push_back(snapshot_json(snapshot.info));
  return {{"leaking_stacks", std::ranges::count_if(report.rows, is_leaking)},
          {"leaked_bytes", report.leaked_bytes()},
          {"bytes_delta", report.growth().bytes},
          {"blocks_delta", report.growth().blocks},
          {"committed_bytes_delta", integer_or_null(report.committed_growth())},
          {"duration_ns", integer_or_null(leaks.duration())},
          {"stacks", report.rows.size()},
          {"warnings", report.warnings},
          {"snapshots", std::move(snapshots)}};
}

Json usages_json(const std::vector<heap::Usage>& usages) {
  Json list = Json::array();
  for (const heap::Usage& usage : usages) list.push_back({{"blocks", usage.blocks}, {"bytes", usage.bytes}});
  return list;
}

Json rate_json(const heap::Row& row, std::optional<Nanos> duration) {
  if (!duration) return nullptr;
  const auto bytes = static_cast<double>(row.leaked_bytes() > 0 ? row.leaked_bytes() : row.growth().bytes);
  return std::llround(std::clamp(bytes * kNanosPerHour / static_cast<double>(*duration), -kMaxRate, kMaxRate));
}

Json leak_row_json(const ShownReport& shown, const heap::Row& row, std::optional<Nanos> duration) {
  Json json = row_json(shown, row);
  json["bytes_per_hour"] = rate_json(row, duration);
  json["series"] = usages_json(row.series);
  if (row.finding == nullptr || !row.finding->history.follows_blocks()) return json;
  json["survivors"] = usages_json(row.finding->history.survivors);
  json["freed_survivors"] = row.finding->history.freed_survivors();
  Json& sizes = json["usual_sizes"] = Json::array();
  for (const heap::SizeCount& usual : row.finding->usual_sizes) {
    sizes.push_back({{"size", usual.size}, {"blocks", usual.blocks}});
  }
  return json;
}

ShownReport shown_report(const HeapLeaks& leaks, heap::Report report) {
  ShownReport shown{std::move(report)};
  for (const storage::LoadedSnapshot& snapshot : leaks.snapshots) shown.snapshot_ids.push_back(snapshot.info.id);
  return shown;
}

std::vector<SnapshotInfo> series_of_trace(storage::HeapCatalog& heaps, const Request& request) {
  const std::optional<uint32_t> pid = request.find<uint32_t>("pid");
  const std::string& trace = pinned_trace(heaps.store(), request, request.get<std::string>("trace"));
  auto all = storage::split_into_series(*heaps.list(trace, request.progress()));
  std::erase_if(all, [pid](const auto& series) { return series.size() < 2 || (pid && series.front().pid != pid); });
  if (all.size() == 1) return std::move(all.front());
  if (all.empty()) {
    throw Error(ErrorCode::kNotFound,
                fmt::format("The trace has no two heap snapshots of {} process.", pid ? "that" : "one"),
                "See which it has with GET /api/v1/traces/TRACE/heap/snapshots.");
  }
  throw Error(ErrorCode::kInvalidArgument,
              fmt::format("The trace has {} series of heap snapshots, among them of pids {} and {}.", all.size(),
                          all[0].front().pid, all[1].front().pid),
              "Choose one with pid, or list the snapshots' ids in snapshots.");
}

std::vector<SnapshotInfo> requested_series(storage::HeapCatalog& heaps, const Request& request) {
  const auto ids = request.get<std::vector<std::string>>("snapshots");
  if (ids.empty() != request.has("trace") || (!ids.empty() && request.has("pid"))) {
    throw Error(ErrorCode::kInvalidArgument, "Either snapshots is needed, or trace with an optional pid.",
                "Give snapshots=A,B,C, or trace=latest for all the snapshots of a trace.");
  }
  if (ids.empty()) return series_of_trace(heaps, request);
  std::vector<SnapshotInfo> series;
  series.reserve(ids.size());
  for (const std::string& id : ids) series.push_back(heaps.find(std::string(trim(id)), request.progress()));
  return series;
}

Reply judge_leaks(storage::HeapCatalog& heaps, const Request& request) {
  const std::shared_ptr<const HeapLeaks> leaks =
      heaps.leaks(requested_series(heaps, request), requested_incomplete(request), request.progress());
  ShownReport shown = shown_report(*leaks, leaks->report());
  shown.source = leaks;
  storage::name_heap_frames(shown.report, heaps.store().symbols(), request.progress());
  heap::suppress(shown.report, request.get<std::vector<std::string>>("suppress"), request.progress());
  Json summary = summary_json(*leaks, shown.report);
  return report_reply(request, std::move(shown), std::move(summary),
                      [duration = leaks->duration()](const ShownReport& all, const heap::Row& row) {
                        return leak_row_json(all, row, duration);
                      });
}

}  // namespace

Fields leaks_fields() {
  return summary_fields() + Fields{{"items", schema::array(leak_row_schema()), "The gravest stacks."}};
}

Json leaks_json(const HeapLeaks& leaks, heap::Report report, size_t limit) {
  const ShownReport shown = shown_report(leaks, std::move(report));
  Json json = summary_json(leaks, shown.report);
  Json& items = json["items"] = Json::array();
  for (const heap::Row& row : std::span(shown.report.rows).first(std::min(limit, shown.report.rows.size()))) {
    items.push_back(leak_row_json(shown, row, leaks.duration()));
  }
  return json;
}

void add_leak_routes(RouteTable& routes, storage::HeapCatalog& heaps) {
  const Fields series = {{"snapshots", schema::array(schema::text()), "The snapshots' ids, oldest first."},
                         {"trace", schema::text(), "Or a trace, for all its snapshots."},
                         {"pid", schema::integer(0, UINT32_MAX), "Whose, if the trace has those of several."}};
  routes.add({.method = "GET",
              .path = "/heap/leaks",
              .summary = "Give each stack of a series of heap snapshots a verdict, leaks first",
              .description = "Two snapshots give only grew, unchanged and shrank.",
              .lane = Lane::kLong,
              .parameters = series + report_parameters(),
              .reply = schema::page(leak_row_schema(), summary_fields()),
              .other_types = export_types(),
              .errors = {ErrorCode::kNotFound, ErrorCode::kConflict, ErrorCode::kUnreadable, ErrorCode::kTooLarge},
              .handler = [&heaps](const Request& request) { return judge_leaks(heaps, request); }});
}

}  // namespace etwlens::api
