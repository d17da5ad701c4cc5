#pragma once

#include <atomic>
#include <vector>

#include "service/capture/etw/logger.h"
#include "service/capture/etw/supplement.h"
#include "service/capture/source.h"

namespace etwlens::etw {

// The callback of one consumer: it hands each record to the sink as an Event.
class Relay final : public RecordHandler {
 public:
  // Processor traces of other processes than `traced_pids`, if there are any, are dropped. `supplement` may be null.
  Relay(capture::Sink& sink, int64_t start_time, std::vector<uint32_t> traced_pids, Supplement* supplement);

  void on_record(const EventRecord& record) noexcept override;

  // What the logger's counters do not show, since the last call. Any thread may call.
  Losses take_losses() { return {events_lost_.exchange(0), buffers_lost_.exchange(0)}; }

 private:
  void relay(const EventRecord& record);
  bool is_unwanted_trace(const Event& event) const;

  capture::Sink& sink_;
  int64_t start_time_;
  std::vector<uint32_t> traced_pids_;
  Supplement* supplement_;
  bool is_first_ = true;
  ByteBuffer items_;
  std::atomic<uint64_t> events_lost_ = 0;
  std::atomic<uint64_t> buffers_lost_ = 0;
};

}  // namespace etwlens::etw
