#include "service/capture/event_queue.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <random>
#include <thread>

#include <doctest/doctest.h>

#include "decoder/events/providers.h"
#include "decoder/writers/kernel_events.h"

namespace etwlens::capture {
namespace {

constexpr size_t kCapacity = 256 << 10;

// Its bytes tell its time, so that a mix-up shows.
writers::OwnedEvent numbered(int64_t time, size_t size) {
  return writers::classic_event({time}, providers::kProcessorTrace, 32, 2,
                                ByteBuffer(size, static_cast<uint8_t>(time)));
}

struct Queue : EventQueue::Consumer {
  Queue() {
    queue.open(kCapacity);
    queue.set_paused(false);
  }
  void take(const Event& event) override { taken.emplace_back(event); }
  void take(uint16_t /*index*/, const Clock& /*clock*/) override { clocks_came_after.push_back(taken.size()); }

  std::vector<int64_t> times() const {
    std::vector<int64_t> result;
    std::ranges::transform(taken, std::back_inserter(result), &Event::raw_time);
    return result;
  }
  bool all_are_whole() const {
    return std::ranges::all_of(taken, [](const Event& event) {
      return std::ranges::equal(event.payload, numbered(event.raw_time, event.payload.size()).payload);
    });
  }

  EventQueue queue;
  std::vector<writers::OwnedEvent> taken;
  std::vector<size_t> clocks_came_after;
};

TEST_CASE_FIXTURE(Queue, "the queue copies an event whole, and keeps a change of clock in its place") {
  const ByteBuffer item = {1, 2, 3, 4};
  queue.push(numbered(1, 5).written_by(8, 12).with_item(ExtendedType::kSid, item));
  queue.push_clock(1, {});
  queue.push(numbered(2, 0));
  queue.drain_all(*this);
  REQUIRE(times() == std::vector<int64_t>{1, 2});
  CHECK(taken[0].tid == 12);
  CHECK(taken[0].payload.size() == 5);
  CHECK(std::ranges::equal(find_extended_item(taken[0].extended, ExtendedType::kSid).value(), item));
  CHECK(clocks_came_after == std::vector<size_t>{1});
  CHECK(all_are_whole());
}

TEST_CASE_FIXTURE(Queue, "a full queue counts what it drops, with the times") {
  for (int64_t time = 0; time < 20; ++time) queue.push(numbered(time, 32 << 10));
  queue.drain_all(*this);
  const EventQueue::Dropped dropped = queue.take_dropped();
  CHECK(times() == std::vector<int64_t>{0, 1, 2});
  CHECK(dropped.events == 17);
  CHECK(dropped.earliest.raw_time == 3);
  CHECK(dropped.latest.raw_time == 19);
  CHECK(queue.take_dropped().events == 0);
}

TEST_CASE_FIXTURE(Queue, "large events leave room for small ones, and both for process and image records") {
  for (int count = 0; count < 100; ++count) queue.push(numbered(1, 32 << 10));
  for (int count = 0; count < 10'000; ++count) queue.push(writers::sample({2}, 4, 0x1000));
  queue.push(writers::process(writers::Life::kStart, {3}, {.pid = 8, .name = "rare.exe"}));
  queue.push(writers::image(writers::Life::kStart, {3}, {.pid = 8, .path = "rare.exe"}));
  queue.drain_all(*this);
  CHECK(std::ranges::count(times(), 2) > 500);
  CHECK(std::ranges::count(times(), 3) == 2);
  CHECK(taken.size() + queue.take_dropped().events == 10'102);
}

TEST_CASE_FIXTURE(Queue, "whatever the sizes, each event comes out once and in order, or is counted") {
  std::mt19937 random(7);
  constexpr int64_t kEvents = 5000;
  for (int64_t time = 0; time < kEvents; ++time) {
    queue.push(numbered(time, random() % (random() % 8 == 0 ? 9000 : 600)));
    if (random() % 14 == 0) queue.drain_batch(*this);
  }
  queue.drain_all(*this);
  const std::vector<int64_t> seen = times();
  CHECK(std::ranges::adjacent_find(seen, std::greater_equal()) == seen.end());
  CHECK(all_are_whole());
  CHECK(taken.size() + queue.take_dropped().events == kEvents);
}

TEST_CASE_FIXTURE(Queue, "a push that waits loses nothing") {
  std::vector<int64_t> sent(2000);
  std::iota(sent.begin(), sent.end(), 0);
  std::atomic<bool> is_sent = false;
  std::thread producer([&] {
    for (const int64_t time : sent) queue.push_waiting(numbered(time, time % 100 == 0 ? kCapacity * 3 / 4 : 500));
    is_sent = true;
    queue.wake();
  });
  while (!is_sent) {
    queue.wait_until(std::chrono::steady_clock::now() + std::chrono::milliseconds(10));
    queue.drain_batch(*this);
  }
  producer.join();
  queue.drain_all(*this);
  CHECK(times() == sent);
  CHECK(all_are_whole());
}

TEST_CASE_FIXTURE(Queue, "nobody waits for room that cannot come") {
  queue.push_waiting(numbered(1, kCapacity));
  CHECK(queue.take_dropped().events == 1);

  std::thread producer([&] {
    for (int count = 0; count < 100; ++count) queue.push_waiting(numbered(1, kCapacity / 4));
  });
  queue.close();
  producer.join();
  queue.drain_all(*this);
  CHECK(taken.empty());
}

}  // namespace
}  // namespace etwlens::capture
