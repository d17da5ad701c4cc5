#include "storage/queries/event_counts.h"

#include <algorithm>
#include <map>

#include "decoder/base/buckets.h"
#include "storage/trace/event_scan.h"

namespace etwlens::storage {
namespace {

// Calls add(type, ts, count) for the matching events, in no order. `is_whole` says of a chunk whether its events may be
// added in bulk, all at its first time.
template <typename IsWhole, typename Add>
void count_matches(TraceReader& reader, const EventFilter& filter, const IsWhole& is_whole, const Add& add) {
  const EventMatcher matcher(reader.index(), filter);
  for (const auto& summary : reader.index().chunks) {
    const ChunkSummary& chunk = *summary;
    if (!matcher.may_match(chunk)) continue;
    if (matcher.is_decided_by_type(chunk) && is_whole(chunk)) {
      for (const auto& [type, count] : chunk.types) {
        if (matcher.accepts_type(type)) add(type, chunk.first_ts, count);
      }
      continue;
    }
    reader.progress().check();
    StoredEvent event(reader, chunk, 0);
    for (auto [row, last] = rows_in(event.chunk_headers(), matcher.range()); row < last; ++row) {
      event.move_to(row);
      if (matcher.matches(event)) add(event.type_id(), event.ts(), 1);
    }
  }
}

}  // namespace

std::vector<NameCount> count_by_name(TraceReader& reader, const EventFilter& filter) {
  const std::vector<TypeInfo>& types = reader.index().types;
  std::vector<uint64_t> by_type(types.size());
  count_matches(
      reader, filter, [](const ChunkSummary&) { return true; },
      [&by_type](TypeId type, Nanos, uint32_t count) { by_type[type] += count; });

  std::map<std::pair<std::string_view, std::string_view>, NameCount> by_name;
  for (size_t id = 0; id < types.size(); ++id) {
    if (by_type[id] == 0) continue;
    const TypeInfo& type = types[id];
    NameCount& entry = by_name[{type.provider, type.name}];
    entry = {type.provider, std::max(entry.provider_name, type.provider_name), type.name, entry.count + by_type[id]};
  }
  std::vector<NameCount> counts;
  counts.reserve(by_name.size());
  for (auto& [key, entry] : by_name) counts.push_back(std::move(entry));
  std::ranges::stable_sort(counts, std::ranges::greater(), &NameCount::count);
  return counts;
}

Timeline count_over_time(TraceReader& reader, EventFilter filter, size_t buckets) {
  filter.range = filter.range.within(reader.info().span());
  const Buckets spans(filter.range, buckets);
  Timeline timeline{filter.range.from, spans.width(), std::vector<uint64_t>(spans.count())};
  const auto bucket_of = [&spans](Nanos ts) { return spans.index_of(ts); };
  count_matches(
      reader, filter, [&](const ChunkSummary& chunk) { return bucket_of(chunk.first_ts) == bucket_of(chunk.last_ts); },
      [&](TypeId, Nanos ts, uint32_t count) { timeline.counts.at(bucket_of(ts)) += count; });
  return timeline;
}

}  // namespace etwlens::storage
