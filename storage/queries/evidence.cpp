#include "storage/queries/evidence.h"

#include <algorithm>
#include <vector>

#include <fmt/core.h>

namespace etwlens::storage {

bool holds_events(const TraceIndex& index, bool (*is_wanted)(const TypeInfo& type)) {
  std::vector<uint8_t> wanted(index.types.size());
  std::ranges::transform(index.types, wanted.begin(), is_wanted);
  if (std::ranges::count(wanted, 1) == 0) return false;
  // A type outlives its events, which may have expired.
  return std::ranges::any_of(index.earliest_first, [&](const ChunkSummary* chunk) {
    return std::ranges::any_of(chunk->types, [&](const auto& held) { return wanted[held.type] != 0; });
  });
}

std::string evidence_route(const TraceReader& reader, std::string_view route, TimeRange range, const Process* process) {
  // A negative span would count back from the end.
  std::string text = fmt::format("/traces/{}/{}from={}ns&to={}ns", reader.info().id, route,
                                 std::max<Nanos>(range.from, 0), std::max<Nanos>(range.to, 0));
  if (process != nullptr) text += fmt::format("&process_id={}", static_cast<int64_t>(process->id));
  return text;
}

}  // namespace etwlens::storage
