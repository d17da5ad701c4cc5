#include "tests/fuzz/snapshots.h"

#include <algorithm>

#include "decoder/heap/diff.h"
#include "decoder/heap/groups.h"
#include "decoder/heap/report.h"
#include "decoder/heap/series.h"
#include "tests/fuzz/target.h"

namespace etwlens::fuzz {
namespace {

void examine_report(heap::Report report, heap::Grouping grouping) {
  const Progress progress;
  suppress(report, std::vector<std::string>{"*!Known*"}, progress);
  report.committed_growth();
  report.leaked_bytes();
  require_texts(report.warnings);
  heap::Usage growth;
  for (const heap::Group& group : group_rows(report, grouping, progress)) {
    require_text(group.name);
    if (group.depth == 0) growth += group.growth();
  }
  require(growth == report.growth(), "the groups add up to the growth");
}

}  // namespace

void examine_snapshots(const std::vector<heap::Snapshot>& snapshots) {
  std::vector<const heap::Snapshot*> series;
  series.reserve(snapshots.size());
  for (const heap::Snapshot& snapshot : snapshots) {
    require_text(snapshot.flaw);
    require(snapshot.usage.size() == snapshot.stacks.size(), "each stack has a usage");
    series.push_back(&snapshot);
  }
  if (series.size() < 2) return;

  const heap::Diff changes = diff(snapshots.front(), snapshots.back());
  examine_report(report_of(snapshots.front(), snapshots.back(), changes.rows, changes.warnings), heap::Grouping::kTree);
  heap::BlockLoader load;
  if (std::ranges::all_of(snapshots, &heap::Snapshot::lists_blocks)) {
    load = [&snapshots](size_t index) { return snapshots[index].heaps; };
  }
  const heap::Findings findings = judge_series(series, load, Progress());
  examine_report(report_of(series, findings), heap::Grouping::kFunction);
}

}  // namespace etwlens::fuzz
