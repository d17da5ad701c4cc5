#include "storage/ingest/ingest.h"

#include <algorithm>

namespace etwlens::storage {
namespace {

// Reached only by a recording of many files with a clock each.
constexpr size_t kMaxPendingBytes = size_t{48} << 20;

}  // namespace

Ingest::Ingest(sqlite::Database& database, TraceInfo& info, std::vector<Clock> clocks, OnSealed on_sealed)
    : info_(info),
      clocks_(std::move(clocks)),
      on_sealed_(std::move(on_sealed)),
      types_(database),
      sealer_(database, types_),
      pending_(clocks_.size()) {}

void Ingest::add(const Event& event) {
  const TypeId type_id = types_.id_of(event);
  const TypeTable::Entry& type = types_[type_id];
  ChunkBuilder& pending = pending_.at(event.clock)[static_cast<size_t>(type.stream)];
  const Clock& clock = clocks_[event.clock];
  pending_bytes_ -= pending.memory_bytes();
  pending.add(event, clock.to_nanos(event.raw_time), type_id, type.subject.subject_of(event));
  pending_bytes_ += pending.memory_bytes();
  if (pending.is_full()) seal(pending, clock);
  if (pending_bytes_ <= kMaxPendingBytes) return;
  seal_all();
  pending_ = decltype(pending_)(clocks_.size());
  pending_bytes_ = 0;
}

void Ingest::set_clock(uint16_t index, const Clock& clock) {
  clocks_.resize(std::max<size_t>(clocks_.size(), index + 1U));
  pending_.resize(clocks_.size());
  for (ChunkBuilder& pending : pending_[index]) seal(pending, clocks_[index]);
  clocks_[index] = clock;
}

void Ingest::seal_all() {
  for (size_t clock = 0; clock < pending_.size(); ++clock) {
    for (ChunkBuilder& pending : pending_[clock]) seal(pending, clocks_[clock]);
  }
}

void Ingest::seal(ChunkBuilder& pending, const Clock& clock) {
  if (pending.rows().empty()) return;
  const SealedChunk chunk = sealer_.seal(pending, info_.last_event_id + 1, clock);
  info_.last_event_id += chunk.count;
  info_.events += chunk.count;
  info_.first_ts = std::min(info_.first_ts, chunk.first_ts);
  info_.last_ts = std::max(info_.last_ts, chunk.last_ts);
  if (on_sealed_) on_sealed_(chunk);
}

}  // namespace etwlens::storage
