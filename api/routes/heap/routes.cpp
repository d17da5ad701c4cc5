#include <memory>

#include <nlohmann/json.hpp>

#include "api/routes/filters.h"
#include "api/routes/heap/leaks.h"
#include "api/routes/heap/report.h"
#include "api/routes/heap/values.h"
#include "api/routes/resources.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"
#include "decoder/base/text.h"
#include "storage/queries/heap/catalog.h"
#include "storage/queries/heap/naming.h"
#include "storage/store.h"

namespace etwlens::api {
namespace {

Json list_snapshots(storage::Store& store, const Request& request) {
  storage::TraceReader reader = read_trace(store, request);
  const storage::EventFilter whose = requested_process(request, reader);
  const TimeRange range = requested_range(request, reader.info());
  // Not the range, which ends with the trace: the ts of a UMDH diff's second snapshot lies past that.
  const Nanos to = requested_time(request, "to", reader.info()).value_or(kMaxNanos);
  const auto snapshots = store.heaps().list(reader);
  std::vector<const storage::SnapshotInfo*> chosen;
  for (const storage::SnapshotInfo& info : *snapshots) {
    if (info.ts < range.from || info.ts >= to) continue;
    if ((!whose.pid || whose.pid == info.pid) && (!whose.process || whose.process == info.process)) {
      chosen.push_back(&info);
    }
  }
  return with_page({{"coverage", coverage_json(reader.info(), range)}}, request, chosen.size(),
                   [&chosen](size_t index) { return snapshot_json(*chosen[index]); });
}

Schema diff_schema() {
  return schema::page(report_row_schema(),
                      {{"bytes_delta", schema::integer(), "The growth in live bytes: the sum of all rows."},
                       {"blocks_delta", schema::integer(), "The growth in live blocks."},
                       {"committed_bytes_delta", nullable_integer(), "The growth in what the heaps took from Windows."},
                       {"stacks", schema::integer(), "The number of rows on all pages, before grouping."},
                       {"warnings", schema::array(schema::text()), "Reasons to read the rows with care."},
                       {"base", snapshot_schema(), "The snapshot that is subtracted."},
                       {"target", snapshot_schema(), "The one that it is subtracted from."}});
}

Reply diff_snapshots(storage::HeapCatalog& heaps, const Request& request) {
  const auto diff = heaps.diff(request.get<std::string>("base"), request.get<std::string>("target"),
                               requested_incomplete(request), request.progress());
  heap::Report report = heap::report_of(diff->base.content, diff->target.content, diff->rows, diff->warnings);
  storage::name_heap_frames(report, heaps.store().symbols(), request.progress());
  heap::suppress(report, request.get<std::vector<std::string>>("suppress"), request.progress());
  Json summary = {{"bytes_delta", report.growth().bytes},
                  {"blocks_delta", report.growth().blocks},
                  {"committed_bytes_delta", integer_or_null(report.committed_growth())},
                  {"stacks", report.rows.size()},
                  {"warnings", report.warnings},
                  {"base", snapshot_json(diff->base.info)},
                  {"target", snapshot_json(diff->target.info)}};
  return report_reply(request, {std::move(report), {diff->base.info.id, diff->target.info.id}, diff},
                      std::move(summary), row_json);
}

Schema blocks_schema() {
  return schema::page(schema::object({{"address", schema::address(), "Where the block is."},
                                      {"size", schema::integer(), "The bytes that the program asked for."},
                                      {"heap", schema::address(), "Its heap's handle."}}),
                      {{"frames", schema::array(frame_schema()), "Where they were allocated, innermost first."}});
}

Json list_blocks(storage::HeapCatalog& heaps, const Request& request) {
  const storage::SnapshotInfo info = heaps.find(request.path("id"), request.progress());
  const heap::Snapshot snapshot = heaps.load(info, requested_incomplete(request), request.progress()).content;
  if (!snapshot.lists_blocks()) {
    throw Error(ErrorCode::kConflict, "This snapshot has totals by stack, but no blocks.",
                "Import the UMDH logs that the diff was made from.");
  }
  const auto stack = request.get<heap::StackIndex>("stack");
  if (stack >= snapshot.stacks.size()) {
    throw Error(ErrorCode::kNotFound, "The snapshot has no such stack.", "Follow the blocks_route of a row.");
  }
  std::vector<std::pair<uint64_t, heap::Block>> chosen;
  for (const heap::Heap& heap : snapshot.heaps) {
    for (const heap::Block& block : heap.blocks) {
      if (block.stack() == stack) chosen.emplace_back(heap.handle, block);
    }
  }
  const heap::FrameNamer namer = storage::heap_frame_namer(heaps.store().symbols(), request.progress());
  Json reply = {{"frames", frames_json(snapshot.frames(stack, namer))}};
  reply.update(page_of(request, chosen, [](const auto& each) {
    const auto& [handle, block] = each;
    return Json{{"address", hex_address(block.address())}, {"size", block.size()}, {"heap", hex_address(handle)}};
  }));
  return reply;
}

Reply download_stream(storage::HeapCatalog& heaps, const Request& request) {
  const std::string id = heaps.find(request.path("id"), request.progress()).id;
  const auto produce = [&heaps, &request, id](Output& output) {
    heaps.read_stream(
        id, requested_incomplete(request), [&output](Bytes piece) { output.write(as_text(piece)); },
        request.progress());
  };
  return Reply::stream(kBytesType, produce).download_as("heap-" + id + ".bin");
}

}  // namespace

void add_heap_routes(RouteTable& routes, storage::Store& store) {
  storage::HeapCatalog& heaps = store.heaps();
  routes.add({.method = "GET",
              .path = "/traces/{id}/heap/snapshots",
              .summary = "List a trace's heap snapshots, oldest first",
              .lane = Lane::kLong,
              .parameters = range_parameters() + process_parameters(),
              .reply = schema::page(snapshot_schema(), {coverage_field()}),
              .handler = [&store](const Request& request) { return list_snapshots(store, request); }});
  routes.add({.method = "GET",
              .path = "/heap/diff",
              .summary = "Compare two heap snapshots by stack, largest growth first",
              .description = "The snapshots may be of different traces. A stack that did not change has no row.",
              .lane = Lane::kLong,
              .parameters = Fields{required({"base", schema::text(), "The id of the earlier snapshot."}),
                                   required({"target", schema::text(), "The id of the later one."})} +
                            report_parameters(),
              .reply = diff_schema(),
              .other_types = export_types(),
              .errors = {ErrorCode::kNotFound, ErrorCode::kConflict, ErrorCode::kUnreadable, ErrorCode::kTooLarge},
              .handler = [&heaps](const Request& request) { return diff_snapshots(heaps, request); }});
  add_leak_routes(routes, heaps);
  routes.add({.method = "GET",
              .path = "/heap/snapshots/{id}/blocks",
              .summary = "List the blocks of one stack in a heap snapshot",
              .lane = Lane::kLong,
              .parameters = {required({"stack", schema::integer(0, UINT32_MAX), "As a row's blocks_route has it."}),
                             allow_incomplete_parameter()},
              .reply = blocks_schema(),
              .errors = {ErrorCode::kConflict, ErrorCode::kUnreadable, ErrorCode::kTooLarge},
              .handler = [&heaps](const Request& request) { return list_blocks(heaps, request); }});
  routes.add({.method = "GET",
              .path = "/heap/snapshots/{id}/stream",
              .summary = "Download a heap snapshot as Windows wrote it",
              .description = "The file can be imported again. It holds no module names.",
              .lane = Lane::kLong,
              .parameters = {allow_incomplete_parameter()},
              .other_types = {std::string(kBytesType)},
              .errors = {ErrorCode::kConflict},
              .handler = [&heaps](const Request& request) { return download_stream(heaps, request); }});
}

}  // namespace etwlens::api
