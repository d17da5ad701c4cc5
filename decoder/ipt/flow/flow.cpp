#include "decoder/ipt/flow/flow.h"

#include <utility>

#include "decoder/base/parallel.h"
#include "decoder/ipt/flow/path_reporter.h"
#include "decoder/ipt/flow/segment_relay.h"

namespace etwlens::ipt {

FlowSummary decode_flow(Bytes trace, BlockCache& cache, PathSink& sink, Progress& progress,
                        const FlowOptions& options) {
  const size_t start = find_start(trace);
  const bool has_psb = find_psb(trace, start) < trace.size();
  const TickLengths ticks = options.clock ? measure_ticks(trace, start, *options.clock) : TickLengths();
  PathReporter reporter(sink, ticks.has_timing ? std::optional(TraceClock(trace, start, ticks)) : std::nullopt);

  const std::vector<Segment> segments = split_trace(trace, start, options.segment_bytes);
  Turns turns;
  std::vector<SegmentRelay> relays(std::min(segments.size(), worker_count()), {turns, reporter});
  const auto decode_in_turn = [&](size_t index, size_t worker) {
    try {
      relays[worker].begin(index);
      const SegmentJob job{trace, segments[index], has_psb, ticks.has_timing};
      const SegmentTotals totals = decode_segment(job, cache, relays[worker], progress);
      relays[worker].drain();
      reporter.add(totals);
      progress.report(job.segment.seam, trace.size());
      turns.pass_on();
    } catch (...) {
      turns.fail(index);
      throw;
    }
  };
  parallel_for(segments.size(), decode_in_turn, options.max_threads);

  FlowSummary summary = std::move(reporter).finish();
  summary.skipped_bytes = start;
  summary.unsure = !has_psb;
  summary.time_is_estimated = ticks.has_timing && ticks.is_estimated;
  return summary;
}

}  // namespace etwlens::ipt
