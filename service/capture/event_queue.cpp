#include "service/capture/event_queue.h"

#include <algorithm>
#include <utility>
#include <variant>

#include "decoder/events/providers.h"
#include "decoder/events/schema_catalog.h"
#include "decoder/events/state_records.h"

namespace etwlens::capture {
namespace {

constexpr size_t kBatchesInRing = 64;
// Those who can wait keep the backlog short, so that what they push is soon visible.
constexpr size_t kBatchesBeforeWaiting = 4;
constexpr size_t kLargeEventBytes = 4096;

bool explains_others(const EventType& type) {
  return events::is_state_record(type) || events::SchemaCatalog::carries_schema(type) ||
         type.provider == providers::kEventTrace || type.provider == providers::kConfig;
}

// Returns the copy, and moves `to` past it.
Bytes copy_to(uint8_t*& to, Bytes bytes) {
  const Bytes copy(to, bytes.size());
  to = std::ranges::copy(bytes, to).out;
  return copy;
}

}  // namespace

// In the ring, an event's bytes follow its entry, and its spans point at them.
struct EventQueue::Entry {
  struct ClockChange {
    uint16_t index = 0;
    Clock clock;
  };

  size_t size() const {
    const Event* const event = std::get_if<Event>(&content);
    return sizeof(Entry) + (event != nullptr ? event->extended.size() + event->payload.size() : 0);
  }

  std::variant<Event, ClockChange> content;
};

// The memory is left untouched, so only as much becomes resident as the longest backlog needs.
void EventQueue::open(size_t bytes) {
  close();
  const std::lock_guard lock(mutex_);
  ring_ = std::make_unique_for_overwrite<uint8_t[]>(bytes);
  capacity_ = bytes;
  batch_bytes_ = bytes / kBatchesInRing;
}

void EventQueue::close() {
  const std::lock_guard lock(mutex_);
  ring_.reset();
  head_ = tail_ = wrapped_at_ = used_ = 0;
  dropped_ = {};
  paused_ = true;
  emptied_.notify_all();
}

void EventQueue::push(const Event& event) noexcept {
  Entry entry{event};
  const std::lock_guard lock(mutex_);
  if (!ring_) return;
  const size_t wanted = used_ + entry.size();
  const bool is_admitted = wanted <= capacity_ / 2 || wanted <= limit_for(event);
  if (!is_admitted || !try_put(entry)) count_dropped(event);
}

void EventQueue::push_waiting(const Event& event) {
  put_waiting({event});
}

void EventQueue::push_clock(uint16_t index, const Clock& clock) {
  put_waiting({Entry::ClockChange{index, clock}});
}

// A heap snapshot comes in large pieces, but seldom, and is worthless if one is missing.
size_t EventQueue::limit_for(const Event& event) const {
  if (explains_others(event.type)) return capacity_;
  const bool is_large = event.payload.size() > kLargeEventBytes && event.type.provider != providers::kHeapSnapshot;
  return is_large ? capacity_ / 2 : capacity_ / 8 * 7;
}

// After waiting for one drain it goes in whatever the backlog, or a flood from others would keep it out for ever.
void EventQueue::put_waiting(Entry entry) {
  std::unique_lock lock(mutex_);
  if (ring_ && entry.size() > capacity_) {
    count_dropped(std::get<Event>(entry.content));
    return;
  }
  const uint64_t drains_before = drains_;
  while (ring_) {
    const bool has_turn = used_ < kBatchesBeforeWaiting * batch_bytes_ || drains_ != drains_before;
    if (has_turn && try_put(entry)) return;
    woken_ = true;
    filled_.notify_one();
    emptied_.wait(lock);
  }
}

bool EventQueue::try_put(Entry& entry) {
  const size_t size = entry.size();
  if (wrapped_at_ == 0 && tail_ + size > capacity_ && size <= head_) wrapped_at_ = std::exchange(tail_, 0);
  if (tail_ + size > (wrapped_at_ == 0 ? capacity_ : head_)) return false;

  if (Event* const event = std::get_if<Event>(&entry.content)) {
    uint8_t* rest = &ring_[tail_] + sizeof(Entry);
    event->extended = copy_to(rest, event->extended);
    event->payload = copy_to(rest, event->payload);
  }
  std::memcpy(&ring_[tail_], &entry, sizeof(Entry));
  tail_ += size;
  used_ += size;
  if (used_ >= batch_bytes_ && used_ - size < batch_bytes_) filled_.notify_one();
  return true;
}

void EventQueue::count_dropped(const Event& event) {
  const Stamp stamp{event.clock, event.raw_time};
  if (dropped_.events == 0 || stamp.raw_time < dropped_.earliest.raw_time) dropped_.earliest = stamp;
  if (dropped_.events == 0 || stamp.raw_time > dropped_.latest.raw_time) dropped_.latest = stamp;
  ++dropped_.events;
}

void EventQueue::wait_until(std::chrono::steady_clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  filled_.wait_until(lock, deadline, [this] { return woken_ || (!paused_ && used_ >= batch_bytes_); });
  woken_ = false;
}

void EventQueue::wake() {
  const std::lock_guard lock(mutex_);
  woken_ = true;
  filled_.notify_one();
}

void EventQueue::drain_all(Consumer& consumer) {
  std::unique_lock lock(mutex_);
  const size_t used = used_;
  lock.unlock();
  drain(consumer, used);
}

void EventQueue::drain(Consumer& consumer, size_t bytes) {
  while (bytes > 0) {
    const size_t freed = drain_piece(consumer, std::min(bytes, batch_bytes_));
    if (freed == 0) return;
    bytes -= std::min(bytes, freed);
  }
}

size_t EventQueue::drain_piece(Consumer& consumer, size_t max_bytes) {
  std::unique_lock lock(mutex_);
  if (paused_ || used_ == 0) return 0;
  const size_t begin = head_;
  const size_t end = std::min(wrapped_at_ == 0 ? tail_ : wrapped_at_, begin + max_bytes);
  lock.unlock();

  size_t at = begin;
  while (at < end) {
    const auto entry = load<Entry>(&ring_[at]);
    if (const auto* const change = std::get_if<Entry::ClockChange>(&entry.content)) {
      consumer.take(change->index, change->clock);
    } else {
      consumer.take(std::get<Event>(entry.content));
    }
    at += entry.size();
  }

  lock.lock();
  head_ = at;
  used_ -= at - begin;
  if (head_ == wrapped_at_) head_ = wrapped_at_ = 0;
  if (used_ == 0) head_ = tail_ = 0;
  ++drains_;
  emptied_.notify_all();
  return at - begin;
}

EventQueue::Dropped EventQueue::take_dropped() {
  const std::lock_guard lock(mutex_);
  return paused_ ? Dropped{} : std::exchange(dropped_, {});
}

size_t EventQueue::used_bytes() const {
  const std::lock_guard lock(mutex_);
  return used_;
}

void EventQueue::set_paused(bool paused) {
  const std::lock_guard lock(mutex_);
  paused_ = paused;
  filled_.notify_one();
}

}  // namespace etwlens::capture
