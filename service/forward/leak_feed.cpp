#include <iterator>
#include <utility>

#include "decoder/events/providers.h"
#include "decoder/heap/blame.h"
#include "service/forward/feeds.h"
#include "storage/queries/heap/leaks.h"
#include "storage/queries/heap/naming.h"
#include "storage/store.h"
#include "storage/trace/events_by_id.h"

namespace etwlens::forward {
namespace {

constexpr Table kLeaksTable = {"leaks",
                               "revision, source, origin, process, pid, snapshots, duration_ns, "
                               "verdicts, places, stacks, leaked"};

constexpr size_t kFewestSnapshots = 3;
constexpr size_t kMaxLeaksOfAProcess = 20;

struct Leak {
  std::string_view verdict;
  std::string place;
  std::string stack;
  int64_t bytes = 0;
};

bool is_snapshot_part(const storage::TypeInfo& info) {
  return info.type.provider == providers::kHeapSnapshot || info.type.provider == providers::kUmdhText;
}

Leak leak_of(const heap::Report& report, const heap::Row& row) {
  const std::vector<heap::Frame> frames = report.frames_of(row);
  Leak leak{.verdict = heap::name_of(row.finding->judgement.verdict),
            .place = frames.empty() ? heap::placeholder_of(row.kind)
                                    : heap::function_label(frames[heap::headline_of(frames)]),
            .bytes = row.leaked_bytes()};
  for (const heap::Frame& frame : frames) {
    leak.stack.append(leak.stack.empty() ? "" : " < ").append(heap::function_label(frame));
  }
  return leak;
}

// A process has one row, which each judgement replaces. So a leak that levels off leaves the fleet's list.
class LeakFeed final : public Feed {
 public:
  explicit LeakFeed(storage::Store& store) : Feed(kLeaksTable, Kind::kAnalysis), store_(store), heaps_(store.heaps()) {}

  Queues queues() override {
    Queues all;
    for (const storage::TraceInfo& trace : store_.traces()) all[trace.id] = {trace.last_event_id};
    return all;
  }

  Reach read(const std::string& queue, int64_t after, Rows& rows, Progress& progress) override {
    storage::TraceInfo trace;
    {
      storage::TraceReader reader = store_.read(queue, progress);
      trace = reader.info();
      if (storage::EventsById(reader, {.type = is_snapshot_part}, after).next() == nullptr)
        return {trace.last_event_id};
    }
    std::vector<storage::SnapshotInfo> snapshots = *heaps_.list(queue, progress);
    std::erase_if(snapshots, [](const storage::SnapshotInfo& info) { return !info.is_complete() || !info.totals; });
    for (std::vector<storage::SnapshotInfo>& series : storage::split_into_series(snapshots)) {
      if (series.size() < kFewestSnapshots) continue;
      write(trace, storage::find_leaks(heaps_, std::move(series), storage::Incomplete::kRefuse, progress), rows,
            progress);
    }
    return {trace.last_event_id};
  }

 private:
  void write(const storage::TraceInfo& trace, const storage::HeapLeaks& judged, Rows& rows,
             const Progress& progress) const {
    heap::Report report = judged.report();
    report.namer = storage::heap_frame_namer(store_.symbols(), progress);
    std::vector<Leak> leaks;
    for (const heap::Row& row : report.rows) {
      if (row.leaked_bytes() > 0 && leaks.size() < kMaxLeaksOfAProcess) leaks.push_back(leak_of(report, row));
    }
    const storage::SnapshotInfo& last = judged.snapshots.back().info;
    rows.add(trace.id, last.process ? static_cast<int64_t>(*last.process) : last.pid, last.time.value_or(trace.start))
        .integer(trace.last_event_id)
        .text(heap::name_of(last.source))
        .text(trace.kind)
        .text(last.process_name)
        .id_or_null(last.pid)
        .integer(std::ssize(judged.snapshots))
        .integer(judged.duration().value_or(0));
    rows.array(leaks.size());
    for (const Leak& leak : leaks) rows.text(leak.verdict);
    rows.array(leaks.size());
    for (const Leak& leak : leaks) rows.text(leak.place);
    rows.array(leaks.size());
    for (const Leak& leak : leaks) rows.text(leak.stack);
    rows.array(leaks.size());
    for (const Leak& leak : leaks) rows.integer(leak.bytes);
  }

  storage::Store& store_;
  storage::HeapCatalog& heaps_;
};

}  // namespace

std::unique_ptr<Feed> leak_feed(storage::Store& store) {
  return std::make_unique<LeakFeed>(store);
}

}  // namespace etwlens::forward
