#pragma once

#include <array>
#include <vector>

#include "decoder/events/recording.h"
#include "storage/ingest/chunk_sealer.h"

namespace etwlens::storage {

struct TraceLabel {
  std::string name;
  std::string kind;
  bool made_up = false;
};

// The sink of every source: takes events in any order and makes a new trace file of them.
class TraceWriter {
 public:
  TraceWriter(const std::string& path, const TraceLabel& label, const RecordingInfo& recording);

  void add(const Event& event);
  // Returns when the file would survive a power cut. Until then it is not fit to open.
  void finish(const RecordingOutcome& outcome);

 private:
  void seal(ChunkBuilder& pending, uint16_t clock);
  void seal_all();

  sqlite::Database database_;
  TraceInfo info_;
  std::vector<Clock> clocks_;
  TypeTable types_;
  ChunkSealer sealer_;
  std::vector<std::array<ChunkBuilder, kStreamCount>> pending_;  // by clock and stream
  size_t pending_bytes_ = 0;
};

}  // namespace etwlens::storage
