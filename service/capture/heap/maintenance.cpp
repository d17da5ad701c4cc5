#include "service/capture/heap/maintenance.h"

#include "decoder/heap/stream_parser.h"
#include "service/capture/heap/heap_tracking.h"
#include "service/capture/heap/stack_traces.h"

namespace etwlens::capture {

std::vector<std::string> undo_all_heap_tracking(const ProbeSystem& system, const std::string& data_folder) {
  HeapTracking::Undone undone =
      HeapTracking(system, {.data_folder = data_folder}).undo(HeapTracking::Persistent::kUndo);
  if (!undone.failures.empty()) throw Error(undone.failures.front());
  return std::move(undone.changes);
}

heap::Snapshot try_heap_snapshot(const ProbeSystem& system, uint32_t pid, const std::function<void()>& while_tracked) {
  const Target target = find_target(require_heap_tracking(system), pid);
  const BoundedCalls calls(system);
  const std::chrono::milliseconds allowed = HeapOptions().call_deadline;
  calls.run(target, allowed, Progress(), [target](const ProbeTables& tables) { set_tracking(tables, target, true); });
  while_tracked();
  return heap::parse_stream(calls.run(target, allowed, Progress(), [target](const ProbeTables& tables) {
    ByteBuffer stream = fetch_heap_stream(tables, target);
    set_tracking(tables, target, false);
    return stream;
  }));
}

}  // namespace etwlens::capture
