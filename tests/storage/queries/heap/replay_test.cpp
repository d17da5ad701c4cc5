#include "storage/queries/heap/replay.h"

#include <algorithm>
#include <array>
#include <random>

#include <doctest/doctest.h>

#include "decoder/base/byte_writer.h"
#include "decoder/events/providers.h"
#include "decoder/heap/address_ranges.h"
#include "decoder/writers/kernel_events.h"
#include "storage/ingest/trace_writer.h"
#include "storage/live/recorder.h"
#include "storage/queries/heap/catalog.h"
#include "tests/support/errors.h"
#include "tests/support/storage/diff_frames.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::storage {
namespace {

using heap::Usage;
using testing::contains;
using testing::error_from;
using writers::At;
using writers::Life;
using writers::OwnedEvent;

constexpr uint32_t kReplayedPid = 8;
constexpr uint32_t kTid = 12;
constexpr uint64_t kProgramBase = 0x40'0000;
constexpr uint64_t kHeap = 0x15'0000;
constexpr uint64_t kOtherHeap = 0x25'0000;
constexpr Nanos kTick = 100;
constexpr uint32_t kCommit = 0x1000;
constexpr uint32_t kReserve = 0x2000;
constexpr uint32_t kDecommit = 0x4000;
constexpr uint32_t kRelease = 0x8000;

// The values are the opcodes.
enum class Call : uint8_t { kAlloc = 33, kRealloc = 34, kDestroy = 35, kFree = 36 };

OwnedEvent heap_call(Call call, At at, std::initializer_list<uint64_t> pointers) {
  ByteWriter payload;
  for (const uint64_t pointer : pointers) payload.pointer(pointer, at.pointer_size);
  if (call != Call::kDestroy) payload.u32(3);
  return classic_event(at, providers::kHeap, static_cast<uint8_t>(call), 2, payload.take())
      .written_by(kReplayedPid, kTid);
}

// Another process makes the call, as when memory is injected.
OwnedEvent virtual_call(At at, uint64_t base, uint64_t size, uint32_t flags) {
  const uint8_t opcode = (flags & (kDecommit | kRelease)) != 0 ? 99 : 98;
  ByteWriter payload;
  payload.pointer(base, at.pointer_size).pointer(size, at.pointer_size).u32(kReplayedPid).u32(flags);
  return classic_event(at, providers::kPageFault, opcode, 2, payload.take()).written_by(kReplayedPid + 100, kTid);
}

struct ReplayFixture {
  LoadedSnapshot replay(int64_t time, heap::Source source = heap::Source::kHeapEvents) {
    TraceReader reader = store.read();
    const Process* const process = reader.index().processes.at(kReplayedPid, time * kTick);
    REQUIRE(process != nullptr);
    return replay_snapshot(reader, {source, process->id, time * kTick});
  }

  Usage live(int64_t time, heap::Source source = heap::Source::kHeapEvents) {
    return replay(time, source).content.total();
  }

  testing::TestStore store;
};

TEST_CASE_FIXTURE(ReplayFixture, "heap events are replayed by the realloc and destroy rules, at both pointer widths") {
  for (const uint8_t width : std::array<uint8_t, 2>{4, 8}) {
    const auto at = [width](int64_t time) { return At{.time = time, .pointer_size = width}; };
    store.add({heap_call(Call::kAlloc, at(1), {kHeap, 100, 0x1000}), heap_call(Call::kFree, at(2), {kHeap, 0x9999}),
               // In place.
               heap_call(Call::kRealloc, at(3), {kHeap, 0x1000, 0x1000, 150, 100}),
               // Moved on the NT heap.
               heap_call(Call::kAlloc, at(4), {kHeap, 200, 0x2000}), heap_call(Call::kFree, at(5), {kHeap, 0x1000}),
               heap_call(Call::kRealloc, at(6), {kHeap, 0x2000, 0x1000, 200, 150}),
               // Moved on a segment heap, while another thread is given the old address.
               heap_call(Call::kFree, at(7), {kHeap, 0x2000}), heap_call(Call::kAlloc, at(8), {kHeap, 7, 0x2000}),
               heap_call(Call::kRealloc, at(9), {kHeap, 0x3000, 0x2000, 300, 200}),
               heap_call(Call::kAlloc, at(10), {kOtherHeap, 5, 0x4000}), heap_call(Call::kDestroy, at(11), {kHeap})});
    CHECK(live(2) == Usage{1, 100});
    CHECK(live(3) == Usage{1, 150});
    CHECK(live(6) == Usage{1, 200});
    CHECK(live(9) == Usage{2, 307});
    CHECK(live(10) == Usage{3, 312});
    CHECK(live(11) == Usage{1, 5});
    CHECK(replay(500).info.ts == 11 * kTick);
  }
}

TEST_CASE_FIXTURE(ReplayFixture, "a replayed block has the stack of its last call, less the kernel's frames") {
  store.add(
      {process(Life::kStart, {1}, {.pid = kReplayedPid, .name = "app.exe"}),
       image(Life::kStart, {1}, {.pid = kReplayedPid, .path = R"(C:\app.exe)", .base = kProgramBase, .size = 0x1000}),
       heap_call(Call::kAlloc, {2}, {kHeap, 100, 0x1000}),
       writers::stack_walk({3}, {2, kReplayedPid, kTid}, {kProgramBase + 1}),
       heap_call(Call::kRealloc, {4}, {kHeap, 0x1000, 0x1000, 150, 100}),
       writers::stack_walk({5}, {4, kReplayedPid, kTid}, {0xFFFF'F800'0000'1000, kProgramBase + 2}),
       heap_call(Call::kAlloc, {6}, {kHeap, 9, 0x2000})});
  const std::string before = replay(3).info.id;
  const std::string after = replay(6).info.id;

  store.reopen();
  HeapCatalog& heaps = store->heaps();
  const auto change = heaps.diff(before, after, Incomplete::kRefuse, store.progress());
  CHECK(change->warnings.empty());
  REQUIRE(change->rows.size() == 3);
  REQUIRE(testing::frames_of_row(*change, 0).size() == 1);
  CHECK(testing::frames_of_row(*change, 0)[0].symbol() == "app+0x2");
  CHECK(change->rows[1].stack == heap::kNoStack);
  CHECK(testing::frames_of_row(*change, 2).at(0).symbol() == "app+0x1");
  CHECK(error_from([&] { heaps.find(after + "x", store.progress()); }).code() == ErrorCode::kNotFound);
}

TEST_CASE_FIXTURE(ReplayFixture, "a replay keeps the processes of a reused pid apart") {
  store.add({process(Life::kStart, {1}, {.pid = kReplayedPid, .name = "a.exe"}),
             heap_call(Call::kAlloc, {2}, {kHeap, 100, 0x1000}),
             process(Life::kEnd, {3}, {.pid = kReplayedPid, .name = "a.exe"}),
             process(Life::kStart, {4}, {.pid = kReplayedPid, .name = "b.exe"}),
             heap_call(Call::kAlloc, {5}, {kHeap, 7, 0x2000})});
  CHECK(live(2) == Usage{1, 100});
  CHECK(live(5) == Usage{1, 7});
  CHECK(replay(5).info.process_name == "b.exe");
  CHECK(contains(error_from([&] { replay(5, heap::Source::kVirtualAlloc); }).detail(), "no VirtualAlloc events"));
}

TEST_CASE_FIXTURE(ReplayFixture, "a replay tells of lost and of malformed events") {
  store.add({heap_call(Call::kAlloc, {1}, {kHeap, 100, 0x1000}), heap_call(Call::kAlloc, {2}, {kHeap})});
  CHECK(replay(1).info.is_complete());
  CHECK(contains(replay(2).info.problem, "1 of its events"));

  store->add_trace({"lossy", "etl"}, {}, [](TraceWriter& writer) {
    writer.add(heap_call(Call::kAlloc, {1}, {kHeap, 100, 0x1000}));
    return RecordingOutcome{.events_lost = 3};
  });
  const SnapshotInfo info = replay(1).info;
  CHECK(contains(info.problem, "lost 3 events"));
  HeapCatalog& heaps = store->heaps();
  CHECK(error_from([&] { heaps.load(info, Incomplete::kRefuse, store.progress()); }).code() == ErrorCode::kConflict);
  CHECK(heaps.load(info, Incomplete::kAllow, store.progress()).content.total() == Usage{1, 100});
}

TEST_CASE_FIXTURE(ReplayFixture, "a replay of VirtualAlloc counts pages once, and frees them in part") {
  store.add({virtual_call({1}, 0x10000, 0x10000, kReserve), virtual_call({2}, 0x10000, 0x4000, kCommit),
             virtual_call({3}, 0x12000, 0x4000, kCommit), virtual_call({4}, 0x11000, 0x1000, kDecommit),
             virtual_call({.time = 5, .pointer_size = 4}, 0x40000, 0x1000, kCommit | kReserve),
             virtual_call({6}, 0x10000, 0, kRelease), virtual_call({7}, 0x40000, 0x1000, kRelease)});
  CHECK(live(1, heap::Source::kVirtualAlloc) == Usage{0, 0});
  CHECK(live(3, heap::Source::kVirtualAlloc) == Usage{2, 0x6000});
  CHECK(live(4, heap::Source::kVirtualAlloc) == Usage{3, 0x5000});
  CHECK(replay(5, heap::Source::kVirtualAlloc).content.heaps.at(0).reserved == 0x11000);
  CHECK(live(6, heap::Source::kVirtualAlloc) == Usage{1, 0x1000});
  CHECK(live(7, heap::Source::kVirtualAlloc) == Usage{0, 0});
}

TEST_CASE("the address ranges of a replay agree with a table of each address") {
  std::mt19937 random(7);
  heap::AddressRanges ranges;
  std::array<int64_t, 64> expected{};
  for (int64_t step = 1; step <= 2000; ++step) {
    const uint64_t begin = random() % 48;
    const uint64_t end = begin + random() % 16;
    if (random() % 2 == 0) {
      ranges.fill(begin, end, step);
      std::replace(&expected[begin], &expected[end], int64_t{0}, step);
    } else {
      ranges.erase(begin, end);
      std::fill(&expected[begin], &expected[end], 0);
    }
    std::array<int64_t, 64> found{};
    for (const auto& [first, range] : ranges.by_begin()) std::fill(&found[first], &found[range.end], range.origin);
    REQUIRE(found == expected);
    REQUIRE(ranges.bytes() == expected.size() - static_cast<size_t>(std::ranges::count(expected, 0)));
  }
}

TEST_CASE_FIXTURE(ReplayFixture, "a replayed snapshot says that earlier events have expired") {
  constexpr int64_t kTicksPerSecond = 10'000'000;
  const FileTime start{133'000'000'000'000'000};
  Recorder recorder(store.store(),
                    {.session = "s", .name = "s", .retention = {.max_age = 100 * kNanosPerSecond, .min_free_bytes = 0}},
                    {.start = start, .clocks = {{.frequency = kTicksPerSecond}}, .pointer_size = 8});
  recorder.add(heap_call(Call::kAlloc, {1}, {kHeap, 100, 0x1000}));
  recorder.commit(start);
  CHECK(replay(2).info.is_complete());

  recorder.add(heap_call(Call::kAlloc, {200 * kTicksPerSecond}, {kHeap, 30, 0x2000}));
  recorder.commit(start.plus(200 * kNanosPerSecond));
  const LoadedSnapshot late = replay(200 * kTicksPerSecond + 1);
  CHECK(late.content.total() == Usage{1, 30});
  CHECK(contains(late.info.problem, "have expired"));
}

}  // namespace
}  // namespace etwlens::storage
