#include "storage/queries/rules/fresh_events.h"

#include <algorithm>

#include "storage/trace/event_filter.h"

namespace etwlens::storage {
namespace {

// Each range costs a query, so near ones are joined, and more readily where there are many.
constexpr Nanos kJoinedGap = 10 * kNanosPerSecond;
constexpr size_t kMaxFreshRanges = 8;

// One very late event must not make all the time since then be read again, so a long chunk is read event by event.
void add_times(TraceReader& reader, const RuleCondition& condition, const EventMatcher& matcher,
               const ChunkSummary& chunk, std::vector<TimeRange>& times) {
  if (condition.row_time == nullptr && chunk.last_ts - chunk.first_ts <= kJoinedGap) {
    times.push_back({chunk.first_ts, chunk.last_ts + 1});
    return;
  }
  StoredEvent event(reader, chunk, 0);
  for (size_t row = 0; row < chunk.count; ++row) {
    event.move_to(row);
    if (!matcher.matches(event)) continue;
    times.push_back({condition.row_time != nullptr ? condition.row_time(event) : event.ts(), event.ts() + 1});
  }
}

std::vector<TimeRange> joined_ranges(std::vector<TimeRange> ranges, Nanos gap) {
  std::ranges::sort(ranges, {}, &TimeRange::from);
  std::vector<TimeRange> joined;
  for (const TimeRange& range : ranges) {
    if (!joined.empty() && range.from - joined.back().to <= gap) {
      joined.back().to = std::max(joined.back().to, range.to);
    } else {
      joined.push_back(range);
    }
  }
  return joined.size() > kMaxFreshRanges ? joined_ranges(std::move(joined), 2 * gap) : joined;
}

}  // namespace

FreshEvents find_fresh_events(TraceReader& reader, const RuleCondition& condition, EventId after) {
  const ChunkSummaries& chunks = reader.index().chunks;
  const EventMatcher matcher(reader.index(), {.type = condition.is_evidence});

  FreshEvents fresh{.last_id = after};
  std::vector<TimeRange> times;
  auto next = std::ranges::upper_bound(chunks, after, {}, [](const auto& chunk) { return chunk->first_id; });
  for (uint64_t taken = 0; next != chunks.end() && taken < kEventsPerRuleCheck; ++next) {
    const ChunkSummary& chunk = **next;
    fresh.expired += static_cast<uint64_t>(chunk.first_id - fresh.last_id - 1);
    fresh.last_id = chunk.last_id();
    if (!matcher.may_match(chunk)) continue;
    reader.progress().check();
    taken += chunk.count;
    add_times(reader, condition, matcher, chunk, times);
  }
  if (const EventId last = reader.info().last_event_id; next == chunks.end() && last > fresh.last_id) {
    fresh.expired += static_cast<uint64_t>(last - fresh.last_id);
    fresh.last_id = last;
  }

  fresh.ranges = joined_ranges(std::move(times), kJoinedGap + 2 * condition.window);
  for (TimeRange& range : fresh.ranges) range = {range.from - condition.window, range.to + condition.window};
  return fresh;
}

}  // namespace etwlens::storage
