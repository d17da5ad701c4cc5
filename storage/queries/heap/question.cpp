#include "storage/queries/heap/question.h"

#include <fmt/core.h>

#include "decoder/base/units.h"
#include "decoder/events/providers.h"
#include "decoder/heap/blame.h"
#include "storage/queries/heap/leaks.h"
#include "storage/queries/heap/naming.h"
#include "storage/store.h"

namespace etwlens::storage {
namespace {

constexpr size_t kLeaksToldOfAProcess = 3;
constexpr size_t kSnapshotsForAVerdict = 3;

bool is_heap_evidence(const TypeInfo& info) {
  const Guid& provider = info.type.provider;
  return provider == providers::kHeapSnapshot || provider == providers::kUmdhText || provider == providers::kHeap;
}

Finding leak_finding(const HeapLeaks& leaks, const heap::Report& report, const heap::Row& row) {
  const SnapshotInfo& first = leaks.snapshots.front().info;
  const std::vector<heap::Frame> frames = report.frames_of(row);
  const std::string place =
      frames.empty() ? heap::placeholder_of(row.kind) : heap::function_label(frames[heap::headline_of(frames)]);
  const bool is_leak = row.finding->judgement.verdict == heap::Verdict::kLeaking;
  const std::optional<Nanos> duration = leaks.duration();
  Finding finding = {is_leak ? Severity::kFault : Severity::kWarning, is_leak ? "leak" : "growing_buffer"};
  finding.text = fmt::format("{} {} {} from {} {}.", first.process_name.empty() ? "The process" : first.process_name,
                             is_leak ? "leaked" : "grew a buffer by", readable_bytes(row.leaked_bytes()), place,
                             duration ? "in " + readable_duration(*duration) : "over its snapshots");
  if (duration) finding.range = {first.ts, leaks.snapshots.back().info.ts + 1};
  finding.route = "/heap/leaks?snapshots=";
  for (const LoadedSnapshot& snapshot : leaks.snapshots) finding.route.append(snapshot.info.id).push_back(',');
  finding.route.pop_back();
  return finding;
}

// The gravest leaks of each process that has three or more whole snapshots in the range.
std::vector<Finding> find_in_snapshots(TraceReader& reader, TimeRange range) {
  HeapCatalog& heaps = reader.heaps();
  std::vector<SnapshotInfo> snapshots = *heaps.list(reader);
  std::erase_if(snapshots,
                [range](const SnapshotInfo& info) { return !info.is_complete() || !range.contains(info.ts); });
  std::vector<Finding> findings;
  for (std::vector<SnapshotInfo>& series : split_into_series(snapshots)) {
    if (series.size() < kSnapshotsForAVerdict) continue;
    const auto leaks = heaps.leaks(std::move(series), Incomplete::kRefuse, reader.progress());
    heap::Report report = leaks->report();
    report.namer = heap_frame_namer(heaps.store().symbols(), reader.progress());
    for (size_t index = 0; index < std::min(kLeaksToldOfAProcess, report.rows.size()); ++index) {
      if (report.rows[index].leaked_bytes() > 0) findings.push_back(leak_finding(*leaks, report, report.rows[index]));
    }
  }
  return findings;
}

}  // namespace

const Question kLeakQuestion = {.name = "heap_leaks",
                                .text = "Which code leaks?",
                                .route = "heap/snapshots",
                                .source = "heap_snapshot",
                                .is_evidence = is_heap_evidence,
                                .find = find_in_snapshots};

}  // namespace etwlens::storage
