#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>

#include "decoder/base/time.h"
#include "decoder/events/event.h"

namespace etwlens::capture {

// A ring of bytes between any number of threads that push and one that drains. The lock is held for a copy or for
// moving an index, never while events are stored.
//
// As it fills, it refuses large events first and ordinary ones next, so that a flood leaves room for the records that
// give the rest their meaning.
class EventQueue {
 public:
  static constexpr size_t kDefaultBytes = size_t{64} << 20;

  class Consumer {
   public:
    virtual ~Consumer() = default;
    virtual void take(const Event& event) = 0;
    virtual void take(uint16_t index, const Clock& clock) = 0;
  };

  struct Stamp {
    uint16_t clock = 0;
    int64_t raw_time = 0;
  };
  struct Dropped {
    uint64_t events = 0;
    Stamp earliest;
    Stamp latest;
  };

  // Makes it empty and paused. While it is not open, pushes are ignored.
  void open(size_t bytes);
  // Frees the memory. Neither may be called while the consumer drains.
  void close();

  void push(const Event& event) noexcept;
  // Both wait while the consumer is behind.
  void push_waiting(const Event& event);
  void push_clock(uint16_t index, const Clock& clock);

  // Returns at the deadline, when a good batch has gathered, or after wake().
  void wait_until(std::chrono::steady_clock::time_point deadline);
  void wake();
  // Hands over a batch and what arrives meanwhile. A ring that is left empty starts again at its first page.
  void drain_batch(Consumer& consumer) { drain(consumer, 2 * batch_bytes_); }
  // Hands over all that is there now.
  void drain_all(Consumer& consumer);
  // What was refused since the last call.
  Dropped take_dropped();
  size_t used_bytes() const;

  // While paused it fills, and gives the consumer nothing.
  void set_paused(bool paused);

 private:
  struct Entry;

  size_t limit_for(const Event& event) const;
  void put_waiting(Entry entry);
  bool try_put(Entry& entry);
  void count_dropped(const Event& event);
  void drain(Consumer& consumer, size_t bytes);
  // Returns the bytes that it freed.
  size_t drain_piece(Consumer& consumer, size_t max_bytes);

  size_t capacity_ = 0;
  size_t batch_bytes_ = 0;
  std::unique_ptr<uint8_t[]> ring_;

  mutable std::mutex mutex_;
  std::condition_variable filled_;
  std::condition_variable emptied_;
  // Entries never wrap: they lie from head_ to tail_, or from head_ to wrapped_at_ and then from 0 to tail_.
  size_t head_ = 0;
  size_t tail_ = 0;
  size_t wrapped_at_ = 0;  // 0 unless wrapped
  size_t used_ = 0;
  uint64_t drains_ = 0;
  Dropped dropped_;
  bool paused_ = true;
  bool woken_ = false;
};

}  // namespace etwlens::capture
