#include "storage/bundle/range.h"

#include <algorithm>

#include "decoder/events/providers.h"
#include "decoder/heap/assembly.h"
#include "storage/trace/event_scan.h"
#include "storage/trace/excerpt.h"

namespace etwlens::storage {
namespace {

// The times of the chosen processes' heap snapshots, by their start.
std::vector<TimeRange> snapshot_spans(TraceReader& reader, const BundleOptions& options) {
  heap::Assembler assembler;
  EventScan scan(reader, {.type = [](const TypeInfo& info) { return info.type.provider == providers::kHeapSnapshot; }});
  while (const StoredEvent* const event = scan.next()) {
    const Process* const process = event->process();
    if (!options.keeps(process)) continue;
    assembler.add(event->record(),
                  {event->id(), event->ts(), process != nullptr ? static_cast<int64_t>(process->id) : 0});
  }
  const std::vector<heap::Assembly> snapshots = assembler.assemble();
  std::vector<TimeRange> spans(snapshots.size());
  std::ranges::transform(snapshots, spans.begin(), [](const heap::Assembly& one) {
    return TimeRange{one.first.ts, one.last_ts + 1};
  });
  return spans;
}

bool share_time(TimeRange left, TimeRange right) {
  return left.from < right.to && right.from < left.to;
}

// Snapshots of several processes may overlap, so taking in one may cut the next.
TimeRange with_whole_spans(TimeRange range, const std::vector<TimeRange>& spans) {
  for (const TimeRange& span : spans) {
    if (share_time(span, range)) range.to = std::max(range.to, span.to);
  }
  for (size_t index = spans.size(); index-- > 0;) {
    if (share_time(spans[index], range)) range.from = std::min(range.from, spans[index].from);
  }
  return range;
}

}  // namespace

BundleRange bundle_range(TraceReader& reader, const BundleOptions& options) {
  const std::vector<TimeRange> spans = snapshot_spans(reader, options);
  const TimeRange range = with_whole_spans(excerpt_info(reader.info(), options.range).span(), spans);
  const auto snapshots = std::ranges::count_if(spans, [range](TimeRange span) { return share_time(span, range); });
  return {range, static_cast<uint64_t>(snapshots)};
}

}  // namespace etwlens::storage
