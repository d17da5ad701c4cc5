#include "storage/queries/overview/question.h"

#include <algorithm>

namespace etwlens::storage {

bool can_answer(const TraceIndex& index, const Question& question) {
  // One without evidence among the events is answered by a kind of trace.
  if (question.is_evidence == nullptr) return index.info.kind == question.source;
  std::vector<uint8_t> is_evidence(index.types.size());
  std::ranges::transform(index.types, is_evidence.begin(), question.is_evidence);
  if (std::ranges::count(is_evidence, 1) == 0) return false;
  // A type outlives its events, which may have expired.
  return std::ranges::any_of(index.earliest_first, [&](const ChunkSummary* chunk) {
    return std::ranges::any_of(chunk->types, [&](const auto& held) { return is_evidence[held.type] != 0; });
  });
}

}  // namespace etwlens::storage
