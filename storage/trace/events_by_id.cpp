#include "storage/trace/events_by_id.h"

#include <algorithm>

namespace etwlens::storage {

EventsById::EventsById(TraceReader& reader, EventFilter filter, EventId after)
    : reader_(reader), matcher_(reader.index(), std::move(filter)), passed_(std::max<EventId>(after, 0)) {
  const ChunkSummaries& chunks = reader.index().chunks;
  const auto first = std::ranges::upper_bound(chunks, passed_, {}, [](const auto& chunk) { return chunk->last_id(); });
  next_chunk_ = static_cast<size_t>(first - chunks.begin());
}

const StoredEvent* EventsById::next() {
  while ((event_ && passed_ < event_->chunk().last_id()) || open_next_chunk()) {
    event_->move_to(static_cast<size_t>(++passed_ - event_->chunk().first_id));
    if (matcher_.range().contains(event_->ts()) && matcher_.matches(*event_)) return &*event_;
  }
  return nullptr;
}

bool EventsById::open_next_chunk() {
  const auto pass_expired = [this](EventId last) {
    if (last <= passed_) return;
    expired_ += static_cast<uint64_t>(last - passed_);
    passed_ = last;
  };
  const ChunkSummaries& chunks = reader_.index().chunks;
  while (next_chunk_ < chunks.size()) {
    const ChunkSummary& chunk = *chunks[next_chunk_++];
    pass_expired(chunk.first_id - 1);
    if (matcher_.may_match(chunk)) {
      reader_.progress().check();
      event_.emplace(reader_, chunk, 0);
      return true;
    }
    passed_ = chunk.last_id();
  }
  pass_expired(reader_.info().last_event_id);
  return false;
}

}  // namespace etwlens::storage
