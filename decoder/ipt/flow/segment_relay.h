#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <variant>

#include "decoder/ipt/flow/segment.h"

namespace etwlens::ipt {

// Lets the threads that decode segments speak in the segments' order.
class Turns {
 public:
  bool has_come(size_t segment) const { return current_.load(std::memory_order_acquire) == segment; }
  // Throws kCancelled if an earlier segment has failed.
  void wait_for(size_t segment);
  void pass_on();
  // Ends the waiting of every later segment.
  void fail(size_t segment);

 private:
  std::atomic<size_t> current_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  size_t failed_ = SIZE_MAX;
};

// Keeps what a segment holds until its turn has come, and then passes it on. When it is full, it waits. One relay
// serves one thread, segment after segment.
class SegmentRelay final : public SegmentListener {
 public:
  SegmentRelay(Turns& turns, SegmentListener& next) : turns_(turns), next_(next) {}

  void begin(size_t segment) { segment_ = segment; }
  // Waits for the turn, and passes on all that it keeps.
  void drain();

  void on_blocks(std::span<const Block* const> blocks, uint64_t instructions) override;
  void on_halt(const Halt& halt) override;
  void on_gap(const Gap& gap) override;
  void on_packet(size_t offset) override;

 private:
  struct Batch {
    size_t blocks = 0;
    uint64_t instructions = 0;
  };
  struct PacketMark {
    size_t offset = 0;
  };

  bool must_keep();

  Turns& turns_;
  SegmentListener& next_;
  size_t segment_ = 0;
  std::vector<std::variant<Batch, Halt, Gap, PacketMark>> notes_;
  std::vector<const Block*> blocks_;  // of all batches
};

}  // namespace etwlens::ipt
