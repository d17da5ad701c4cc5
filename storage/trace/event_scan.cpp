#include "storage/trace/event_scan.h"

#include <algorithm>

namespace etwlens::storage {
namespace {

constexpr uint64_t kCallsBetweenChecks = 256;

EventFilter resumed(EventFilter filter, Order order, std::optional<EventPosition> after) {
  if (!after) return filter;
  const Nanos ts = std::clamp(after->ts, -kMaxNanos, kMaxNanos);
  if (order == Order::kAscending) {
    filter.range.from = std::max(filter.range.from, ts);
  } else {
    filter.range.to = std::min(filter.range.to, ts + 1);
  }
  return filter;
}

}  // namespace

std::pair<size_t, size_t> rows_in(const ChunkHeaders& headers, TimeRange range) {
  const auto rows_before = [&rows = headers.rows](Nanos ts) {
    return static_cast<size_t>(std::ranges::lower_bound(rows, ts, {}, &ChunkHeaders::Row::ts) - rows.begin());
  };
  return {rows_before(range.from), rows_before(range.to)};
}

EventScan::EventScan(TraceReader& reader, EventFilter filter, Order order, std::optional<EventPosition> after)
    : reader_(reader),
      ascending_(order == Order::kAscending),
      after_(after),
      matcher_(reader.index(), resumed(std::move(filter), order, after)),
      unopened_(ascending_ ? reader.index().earliest_first : reader.index().latest_first) {}

const StoredEvent* EventScan::next() {
  if (calls_ % kCallsBetweenChecks == 0) reader_.progress().check();
  if (calls_++ != 0 && !runs_.empty()) {
    std::ranges::pop_heap(runs_, heap_order());
    if (advance(*runs_.back())) {
      std::ranges::push_heap(runs_, heap_order());
    } else {
      runs_.pop_back();
    }
  }
  open_due_chunks();
  return runs_.empty() ? nullptr : &runs_.front()->event;
}

bool EventScan::advance(Run& run) const {
  while (run.first < run.last) {
    run.event.move_to(ascending_ ? run.first++ : --run.last);
    if (!matcher_.matches(run.event)) continue;
    run.position = {run.event.ts(), run.event.id()};
    if (!after_ || precedes(*after_, run.position)) return true;
  }
  return false;
}

// A chunk is due when it could hold an event that comes no later than the best one known.
void EventScan::open_due_chunks() {
  for (; !unopened_.empty(); unopened_ = unopened_.subspan(1)) {
    const ChunkSummary& chunk = *unopened_.front();
    if (ascending_ ? chunk.first_ts >= matcher_.range().to : chunk.last_ts < matcher_.range().from) return;
    if (!runs_.empty()) {
      const Nanos best = runs_.front()->position.ts;
      if (ascending_ ? chunk.first_ts > best : chunk.last_ts < best) return;
    }
    if (!matcher_.may_match(chunk)) continue;
    reader_.progress().check();
    auto run = std::make_unique<Run>(Run{.event = StoredEvent(reader_, chunk, 0)});
    std::tie(run->first, run->last) = rows_in(run->event.chunk_headers(), matcher_.range());
    if (!advance(*run)) continue;
    runs_.push_back(std::move(run));
    std::ranges::push_heap(runs_, heap_order());
  }
}

}  // namespace etwlens::storage
