#include <memory>

#include <nlohmann/json.hpp>

#include "api/routes/filters.h"
#include "api/routes/heap_values.h"
#include "api/routes/resources.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"
#include "storage/queries/heap_catalog.h"
#include "storage/store.h"

namespace etwlens::api {
namespace {

// Stacks are deep, so a page of a diff ends early once it holds this many frames.
constexpr size_t kMaxFramesPerPage = 50'000;

Json list_snapshots(storage::Store& store, storage::HeapCatalog& heaps, const Request& request) {
  const storage::TraceReader reader = store.read(request.path("id"), request.progress());
  const storage::EventFilter whose = requested_process(request, reader);
  const auto snapshots = heaps.list(reader.info().id, request.progress());
  std::vector<const storage::SnapshotInfo*> chosen;
  for (const storage::SnapshotInfo& info : *snapshots) {
    if ((!whose.pid || whose.pid == info.pid) && (!whose.process || whose.process == info.process)) {
      chosen.push_back(&info);
    }
  }
  return page_of(request, chosen, [](const storage::SnapshotInfo* info) { return snapshot_json(*info); });
}

Field allow_incomplete_parameter() {
  return with_default(
      {"allow_incomplete", schema::boolean(), "Use the part of an incomplete snapshot that can be read."}, "false");
}

storage::Incomplete requested_incomplete(const Request& request) {
  return request.get<bool>("allow_incomplete") ? storage::Incomplete::kAllow : storage::Incomplete::kRefuse;
}

Schema diff_schema() {
  const Schema row = schema::object(
      {{"kind", schema::choice({"stack", "no_stack", "unknown_stack"}),
        "no_stack holds the blocks from before tracking began, unknown_stack those whose stack is not listed."},
       {"bytes_delta", schema::integer(), "target_bytes less base_bytes."},
       {"blocks_delta", schema::integer(), "target_blocks less base_blocks."},
       {"base_bytes", schema::integer(), "This stack's live bytes in the base."},
       {"base_blocks", schema::integer(), "Its live blocks there."},
       {"target_bytes", schema::integer(), "Its live bytes in the target."},
       {"target_blocks", schema::integer(), "Its live blocks there."},
       {"frames", schema::array(frame_schema()), "Where the blocks were allocated, innermost first."}});
  return schema::page(row, {{"bytes_delta", schema::integer(), "The growth in live bytes: the sum of all rows."},
                            {"blocks_delta", schema::integer(), "The growth in live blocks."},
                            {"changed_stacks", schema::integer(), "The number of rows on all pages."},
                            {"warnings", schema::array(schema::text()), "Reasons to read the rows with care."},
                            {"base", snapshot_schema(), "The snapshot that is subtracted."},
                            {"target", snapshot_schema(), "The one that it is subtracted from."}});
}

std::string_view kind_of(heap::StackIndex stack) {
  if (stack == heap::kNoStack) return "no_stack";
  return stack == heap::kUnknownStack ? "unknown_stack" : "stack";
}

Json row_json(const heap::DiffRow& row, const std::vector<heap::Frame>& frames) {
  return {{"kind", kind_of(row.stack)},         {"bytes_delta", row.delta().bytes},
          {"blocks_delta", row.delta().blocks}, {"base_bytes", row.base.bytes},
          {"base_blocks", row.base.blocks},     {"target_bytes", row.target.bytes},
          {"target_blocks", row.target.blocks}, {"frames", frames_json(frames)}};
}

Json page_of_rows(const Request& request, const storage::HeapDiff& diff) {
  auto index = static_cast<size_t>(page_start(request, 1).value_or(Position{0}).front());
  const size_t limit = page_limit(request);
  Json items = Json::array();
  for (size_t frame_count = 0; index < diff.rows.size() && items.size() < limit && frame_count < kMaxFramesPerPage;
       ++index) {
    const std::vector<heap::Frame> frames = diff.frames_of(diff.rows[index]);
    frame_count += frames.size();
    items.push_back(row_json(diff.rows[index], frames));
  }
  const auto next = index < diff.rows.size() ? std::optional(Position{static_cast<int64_t>(index)}) : std::nullopt;
  return {{"items", std::move(items)}, {"next", next_cursor(request, next)}};
}

Json diff_snapshots(storage::HeapCatalog& heaps, const Request& request) {
  const auto diff = heaps.diff(request.get<std::string>("base"), request.get<std::string>("target"),
                               requested_incomplete(request), request.progress());
  const heap::Usage growth = diff->target.content.total() - diff->base.content.total();
  Json reply = {{"bytes_delta", growth.bytes},
                {"blocks_delta", growth.blocks},
                {"changed_stacks", diff->rows.size()},
                {"warnings", diff->warnings},
                {"base", snapshot_json(diff->base.info)},
                {"target", snapshot_json(diff->target.info)}};
  reply.update(page_of_rows(request, *diff));
  return reply;
}

Reply download_stream(storage::HeapCatalog& heaps, const Request& request) {
  const std::string id = heaps.find(request.path("snapshot"), request.progress()).id;
  const auto produce = [&heaps, &request, id](Output& output) {
    heaps.read_stream(
        id, requested_incomplete(request), [&output](Bytes piece) { output.write(as_text(piece)); },
        request.progress());
  };
  return Reply::stream(kBytesType, produce).download_as("heap-" + id + ".bin");
}

}  // namespace

void add_heap_routes(RouteTable& routes, storage::Store& store) {
  const auto heaps = std::make_shared<storage::HeapCatalog>(store);
  routes.add({.method = "GET",
              .path = "/traces/{id}/heap/snapshots",
              .summary = "List a trace's heap snapshots, oldest first",
              .lane = Lane::kLong,
              .parameters = process_parameters(),
              .reply = schema::page(snapshot_schema()),
              .handler = [&store, heaps](const Request& request) { return list_snapshots(store, *heaps, request); }});
  routes.add(
      {.method = "GET",
       .path = "/heap/diff",
       .summary = "Compare two heap snapshots by stack, largest growth first",
       .description = "The snapshots may be of different traces. A stack that did not change has no row.",
       .lane = Lane::kLong,
       .parameters = {required({"base", schema::text(), "The id of the earlier snapshot."}),
                      required({"target", schema::text(), "The id of the later one."}), allow_incomplete_parameter()},
       .reply = diff_schema(),
       .errors = {ErrorCode::kNotFound, ErrorCode::kConflict, ErrorCode::kUnreadable, ErrorCode::kTooLarge},
       .handler = [heaps](const Request& request) { return diff_snapshots(*heaps, request); }});
  routes.add({.method = "GET",
              .path = "/heap/snapshots/{snapshot}/stream",
              .summary = "Download a heap snapshot as Windows wrote it",
              .description = "The file can be imported again. It holds no module names.",
              .lane = Lane::kLong,
              .parameters = {allow_incomplete_parameter()},
              .other_types = {std::string(kBytesType)},
              .errors = {ErrorCode::kConflict},
              .handler = [heaps](const Request& request) { return download_stream(*heaps, request); }});
}

}  // namespace etwlens::api
