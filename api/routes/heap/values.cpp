#include "api/routes/heap/values.h"

#include <nlohmann/json.hpp>

#include "api/capture_control.h"
#include "api/heap_control.h"
#include "api/routes/values.h"
#include "decoder/base/text.h"

namespace etwlens::api {

Schema snapshot_schema() {
  const Schema source = schema::choice({"stream", "heap_events", "virtual_alloc", "umdh_log", "umdh_diff"});
  return schema::named(
      "HeapSnapshot",
      schema::object({{"id", schema::text(), "Names it among the snapshots of all traces."},
                      {"trace", schema::text(), "Its trace's id."},
                      {"source", source, "What it was made from. A stream is the list that Windows itself writes."},
                      {"pid", nullable_integer(), "Its process. A raw stream does not say."},
                      {"process_id", nullable_integer(), "That process's one lifetime."},
                      {"process", nullable_text(), "The process's name."},
                      {"ts", schema::integer(), "When it began, in nanoseconds since the trace's start."},
                      {"time", nullable_time(), "The same in RFC 3339. If it is unknown, ts only gives the order."},
                      {"complete", schema::boolean(), "Whether all of it arrived and could be read."},
                      {"problem", nullable_text(), "Why it is not complete."},
                      {"blocks", nullable_integer(), "Live blocks, as far as it could be read."},
                      {"bytes", nullable_integer(), "The sizes that the program asked for, summed."},
                      {"committed_bytes", nullable_integer(), "What the heaps took from Windows to hold them."},
                      {"overhead_bytes", nullable_integer(), "The allocator's bytes around the blocks, by UMDH."},
                      {"heaps", nullable_integer(), "How many heaps it lists."},
                      {"stream_bytes", schema::integer(), "The size of its raw stream, if it has one."},
                      {"made_up", schema::boolean(), "Whether it is of the demo, and not of a real process."}}));
}

Json snapshot_json(const storage::SnapshotInfo& info) {
  const storage::SnapshotTotals totals = info.totals.value_or(storage::SnapshotTotals());
  const auto if_read = [&info](auto value) { return info.totals ? Json(value) : Json(); };
  return {{"id", info.id},
          {"trace", info.trace},
          {"source", heap::name_of(info.source)},
          {"pid", id_or_null(info.pid)},
          {"process_id", info.process ? Json(static_cast<int64_t>(*info.process)) : Json()},
          {"process", text_or_null(info.process_name)},
          {"ts", info.ts},
          {"time", info.time ? Json(info.time->to_string()) : Json()},
          {"complete", info.is_complete()},
          {"problem", text_or_null(info.problem)},
          {"blocks", if_read(totals.live.blocks)},
          {"bytes", if_read(totals.live.bytes)},
          {"committed_bytes", integer_or_null(totals.committed)},
          {"overhead_bytes", integer_or_null(totals.overhead)},
          {"heaps", integer_or_null(totals.heaps)},
          {"stream_bytes", info.assembly.size},
          {"made_up", info.made_up}};
}

Json frame_json(const heap::Frame& frame) {
  storage::Frame common(frame.address.value_or(0), frame.module, 0);
  common.function = frame.function;
  common.file = frame.file;
  common.line = frame.line;
  for (const symbols::InlinedFunction& call : frame.inlined) {
    common.inlined.push_back({call.name, call.source.file, call.source.line});
  }
  // A UMDH file may give a name without an address.
  Json json = frame_json(common);
  json["symbol"] = text_or_null(frame.symbol());
  if (!frame.address) json["address"] = nullptr;
  return json;
}

Json frames_json(const std::vector<heap::Frame>& frames) {
  Json list = Json::array();
  for (const heap::Frame& frame : frames) list.push_back(frame_json(frame));
  return list;
}

Nanos requested_snapshot_interval(const Request& request) {
  const Nanos interval = parse_duration(request.get<std::string>("interval"), "interval");
  if (interval >= kMinSnapshotInterval && interval <= kMaxSnapshotInterval) return interval;
  throw Error(ErrorCode::kInvalidArgument, "The interval must be from 1s to 7d.",
              "Give one in which the program repeats its work, such as interval=1m. Each snapshot locks the process's "
              "heaps for a moment.");
}

}  // namespace etwlens::api
