#include "api/routes/heap/report.h"

#include <nlohmann/json.hpp>

#include "api/export/heap_formats.h"
#include "api/routes/heap/values.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"
#include "decoder/heap/blame.h"

namespace etwlens::api {
namespace {

Json totals_json(const heap::Group& group) {
  Json json = {{"kind", name_of(group.kind)}, {"name", group.name}};
  if (group.verdict) {
    json["verdict"] = name_of(*group.verdict);
    json["leaked_bytes"] = group.leaked_bytes;
  }
  json.update({{"bytes_delta", group.growth().bytes},
               {"blocks_delta", group.growth().blocks},
               {"base_bytes", group.base.bytes},
               {"base_blocks", group.base.blocks},
               {"target_bytes", group.target.bytes},
               {"target_blocks", group.target.blocks}});
  return json;
}

Json group_json(const heap::Group& group) {
  Json json = totals_json(group);
  json.update({{"stacks", group.stacks}, {"depth", group.depth}});
  return json;
}

Reply download(const HeapFormat& format, const std::function<void(const TextSink&)>& write) {
  const auto produce = [write](Output& output) { write([&output](std::string_view text) { output.write(text); }); };
  return Reply::stream(format.content_type, produce).download_as("heap." + std::string(format.extension));
}

}  // namespace

Field allow_incomplete_parameter() {
  return with_default(
      {"allow_incomplete", schema::boolean(), "Use the part of an incomplete snapshot that can be read."}, "false");
}

storage::Incomplete requested_incomplete(const Request& request) {
  return request.get<bool>("allow_incomplete") ? storage::Incomplete::kAllow : storage::Incomplete::kRefuse;
}

Field suppress_parameter() {
  return {"suppress", schema::array(schema::text()),
          "Merge the stacks with such a frame into one row: cache.dll, app!load_*, app+0x1a2b."};
}

Fields report_parameters() {
  std::vector<std::string> formats = {"json"};
  for (const HeapFormat& format : kHeapFormats) formats.emplace_back(format.name);
  return {allow_incomplete_parameter(), suppress_parameter(),
          with_default({"group", schema::choice({"stack", "function", "module", "tree"}),
                        "Sum by the headline frame's function or module, or as a tree of calls."},
                       "stack"),
          with_default({"format", schema::choice(formats), "Any but json gives a file with all rows."}, "json")};
}

std::vector<std::string> export_types() {
  return {"text/plain", "text/csv", std::string(kBytesType)};
}

Schema report_row_schema(Fields own) {
  return schema::object(
      std::move(own) +
      Fields{
          {"kind", schema::choice({"stack", "no_stack", "unknown_stack", "suppressed"}),
           "no_stack holds the blocks from before tracking began, unknown_stack those whose stack is not listed."},
          {"name", schema::text(), "Its headline frame, or the group's name."},
          {"bytes_delta", schema::integer(), "target_bytes less base_bytes."},
          {"blocks_delta", schema::integer(), "target_blocks less base_blocks."},
          {"base_bytes", schema::integer(), "Its live bytes in the first snapshot."},
          {"base_blocks", schema::integer(), "Its live blocks there."},
          {"target_bytes", schema::integer(), "Its live bytes in the last."},
          {"target_blocks", schema::integer(), "Its live blocks there."},
          occasional({"headline", schema::nullable(frame_schema()), "A stack's first frame outside allocator code."}),
          occasional({"frames", schema::array(frame_schema()), "Where its blocks were allocated, innermost first."}),
          occasional({"blocks_route", nullable_text(), "The route that lists its blocks, where it last had any."}),
          occasional({"stacks", schema::integer(), "How many stacks a group sums."}),
          occasional({"depth", schema::integer(), "In a tree, a node follows its caller and is one deeper."})});
}

Json row_json(const ShownReport& shown, const heap::Row& row) {
  const std::vector<heap::Frame> frames = shown.report.frames_of(row);
  const bool has_blocks = row.kind != heap::RowKind::kSuppressed && shown.report.snapshots[row.origin]->lists_blocks();
  Json json = totals_json(heap::group_of(shown.report, row));
  json["headline"] = frames.empty() ? Json() : frame_json(frames[heap::headline_of(frames)]);
  json["frames"] = frames_json(frames);
  json["blocks_route"] = text_or_null(has_blocks ? "/heap/snapshots/" + shown.snapshot_ids[row.origin] +
                                                       "/blocks?stack=" + std::to_string(row.stack)
                                                 : "");
  return json;
}

Reply report_reply(const Request& request, ShownReport shown, Json summary,
                   const std::function<Json(const ShownReport&, const heap::Row&)>& to_json) {
  const HeapFormat* const format = find_heap_format(request.get<std::string>("format"));
  const std::optional<heap::Grouping> grouping = heap::grouping_named(request.get<std::string>("group"));
  if (grouping && format != nullptr) require_groups(format->name);
  if (grouping) {
    const auto groups =
        std::make_shared<std::vector<heap::Group>>(heap::group_rows(shown.report, *grouping, request.progress()));
    if (format != nullptr) return download(*format, [groups](const TextSink& sink) { write_csv(*groups, sink); });
    summary.update(page_of(request, *groups, group_json));
  } else if (format != nullptr) {
    const auto kept = std::make_shared<ShownReport>(std::move(shown));
    return download(*format, [format, kept](const TextSink& sink) { format->write(kept->report, sink); });
  } else {
    summary.update(page_of(request, shown.report.rows, [&](const heap::Row& row) { return to_json(shown, row); }));
  }
  return summary;
}

}  // namespace etwlens::api
