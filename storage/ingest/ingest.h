#pragma once

#include <array>
#include <functional>
#include <vector>

#include "storage/ingest/chunk_sealer.h"

namespace etwlens::storage {

// The sink of every source: takes events in any order, and writes them as chunks in the caller's transaction.
class Ingest {
 public:
  using OnSealed = std::function<void(const SealedChunk&)>;

  // Goes on after the events that `info` tells of, and keeps its counts and times up to date.
  Ingest(sqlite::Database& database, TraceInfo& info, std::vector<Clock> clocks, OnSealed on_sealed = {});

  void add(const Event& event);
  // What Event::clock `index` means for the events that follow.
  void set_clock(uint16_t index, const Clock& clock);
  // Writes the chunks that are not full yet.
  void seal_all();

  StackRecorder& stacks() { return sealer_.stacks(); }

 private:
  void seal(ChunkBuilder& pending, const Clock& clock);

  TraceInfo& info_;
  std::vector<Clock> clocks_;
  OnSealed on_sealed_;
  TypeTable types_;
  ChunkSealer sealer_;
  std::vector<std::array<ChunkBuilder, kStreamCount>> pending_;  // by clock and stream
  size_t pending_bytes_ = 0;
};

}  // namespace etwlens::storage
