#pragma once

#include <limits>

#include "storage/ingest/state_recorder.h"
#include "storage/ingest/trace_writer.h"
#include "storage/trace/excerpt.h"

namespace etwlens::storage {

class Store;

// Fills a new trace with an excerpt. Past about `max_bytes` it throws kTooLarge.
class ExcerptWriter final : public ExcerptSink {
 public:
  static constexpr uint64_t kUnlimited = std::numeric_limits<uint64_t>::max();

  // `info` gives the span, losses, anchors and facts, as excerpt_info() does.
  ExcerptWriter(TraceWriter& writer, const TraceInfo& info, uint64_t max_bytes = kUnlimited);

  void add_event(const Event& event, const Clock& clock) override;
  void add_state(const events::StateRecord& record, Nanos ts) override { state_.record(record, ts); }
  void add_earlier_processes(uint32_t pid, int64_t count) override;

 private:
  uint16_t index_of(const Clock& clock);
  void check_size();

  TraceWriter& writer_;
  StateRecorder state_;
  uint64_t max_bytes_;
  uint64_t unchecked_bytes_ = 0;
  std::vector<Clock> clocks_;
  size_t clocks_added_ = 0;
};

// Stores an excerpt as a complete trace of the kind "excerpt". It belongs to no session, and so never expires.
// It is for rules, so it is not "latest". The images and manifests that came with the source come along.
TraceInfo save_excerpt(Store& store, TraceReader& reader, const Excerpt& excerpt, const std::string& name,
                       uint64_t max_bytes = ExcerptWriter::kUnlimited);

}  // namespace etwlens::storage
