#include "api/routes/heap/replay.h"

#include <algorithm>

#include <fmt/core.h>

#include "api/routes/filters.h"
#include "storage/queries/heap/replay.h"
#include "storage/store.h"

namespace etwlens::api {
namespace {

Nanos requested_moment(const Request& request, const storage::TraceInfo& trace) {
  const Nanos at = requested_time(request, "at", trace).value_or(trace.last_ts);
  if (at < trace.first_ts) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("`at` is before the trace, which begins at {}.", trace.time_at(trace.first_ts).to_string()),
                "Give a time within it, or a span since its start such as 30s.");
  }
  return std::min(at, trace.last_ts);
}

// A pid means whichever process has it at that moment.
storage::ProcessId process_at(const Request& request, const storage::TraceReader& reader, Nanos at) {
  const storage::EventFilter whose = requested_process(request, reader);
  if (whose.pid.has_value() == whose.process.has_value()) {
    throw Error(ErrorCode::kInvalidArgument, "Exactly one of pid and process_id is needed.",
                "GET /api/v1/traces/TRACE/processes lists both.");
  }
  if (whose.process) return *whose.process;
  const uint32_t pid = whose.pid.value_or(kNoId);
  if (const storage::Process* const process = reader.index().processes.at(pid, at)) return process->id;
  throw Error(ErrorCode::kNotFound, fmt::format("The trace has no process with pid {} at that moment.", pid),
              "GET /api/v1/traces/TRACE/processes lists each with its start and end.");
}

}  // namespace

Fields replay_parameters() {
  return {{"pid", schema::integer(0, UINT32_MAX), "The process that has this Windows id at that moment."},
          {"process_id", schema::integer(0, INT64_MAX), "To replay: this one process, in place of a pid."},
          {"at", schema::time(), "To replay: up to and including this time. By default the trace's end."},
          {"source", schema::choice({"heap_events", "virtual_alloc"}),
           "To replay: which events. By default the first of these that the process has."}};
}

bool asks_for_replay(storage::Store& store, const Request& request) {
  if (!request.has("pid") || request.has("process_id") || request.has("at") || request.has("source")) return true;
  const std::string& trace = request.path("id");
  // Where nothing can be recorded, "live" names no trace, and that is the cause to tell.
  if (trace == "live" || store.trace(trace).state != storage::TraceState::kComplete) return false;
  storage::TraceReader reader = store.read(trace, request.progress());
  const storage::Process* const process =
      reader.index().processes.at(request.get<uint32_t>("pid"), reader.info().last_ts);
  return process != nullptr && storage::replayable_source(reader, process->id);
}

storage::SnapshotInfo replay_snapshot(storage::Store& store, const Request& request) {
  storage::TraceReader reader = read_trace(store, request);
  const Nanos at = requested_moment(request, reader.info());
  storage::ReplayPoint point{.process = process_at(request, reader, at), .at = at};
  if (const std::optional<std::string> source = request.find<std::string>("source")) {
    point.source = source == "virtual_alloc" ? heap::Source::kVirtualAlloc : heap::Source::kHeapEvents;
  } else {
    point.source = storage::replayable_source(reader, point.process).value_or(heap::Source::kHeapEvents);
  }
  return storage::replay_snapshot(reader, point).info;
}

}  // namespace etwlens::api
