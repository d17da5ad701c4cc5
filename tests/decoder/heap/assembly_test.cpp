#include "decoder/heap/assembly.h"

#include <algorithm>
#include <random>

#include <doctest/doctest.h>

#include "decoder/heap/stream_parser.h"
#include "decoder/writers/heap_writer.h"
#include "tests/support/errors.h"

namespace etwlens::heap {
namespace {

using testing::contains;
using Events = std::vector<writers::OwnedEvent>;

// Its events are: the table, a total, three chunks of blocks, a total.
writers::HeapStream stream_of(uint64_t block_size) {
  return writers::write_heap_stream({{16, {1, 2}}},
                                    {{.blocks = std::vector<writers::HeapBlock>(1500, {8, block_size, 16})}});
}

// Raw times stand for nanoseconds here.
Events events_of(const writers::HeapStream& stream, Nanos ts, uint32_t pid = 8, uint32_t instance = 1) {
  Events events = writers::snapshot_events(stream, {.pid = pid, .instance = instance});
  for (Event& event : events) event.raw_time = ts++;
  return events;
}

Events operator+(Events first, const Events& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Events without(Events events, ptrdiff_t first, ptrdiff_t count = 1) {
  events.erase(events.begin() + first, events.begin() + first + count);
  return events;
}

struct Joined {
  ByteBuffer bytes;
  std::string flaw;

  bool operator==(const Joined&) const = default;
};

std::vector<Joined> join(const Events& events) {
  Assembler assembler;
  for (int64_t id = 0; const Event& event : events) assembler.add(event, {id++, event.raw_time});
  std::vector<Joined> streams;
  for (const Assembly& assembly : assembler.assemble()) {
    Joined& joined = streams.emplace_back(Joined{.flaw = assembly.flaw});
    for (const int64_t id : assembly.chunks) {
      const Bytes chunk = chunk_bytes(events[id]).value_or(Bytes());
      joined.bytes.insert(joined.bytes.end(), chunk.begin(), chunk.end());
    }
    CHECK(joined.bytes.size() == assembly.size);
  }
  return streams;
}

TEST_CASE("snapshots are reassembled alike from events in any order, duplicates included") {
  const auto [a, b, c] = std::array{stream_of(1), stream_of(2), stream_of(3)};
  Events events = events_of(a, 0) + events_of(b, 2, 12) + events_of(c, 4, 8, 2) + events_of(a, 0) + events_of(b, 5, 12);
  std::mt19937 random(1);
  for (int round = 0; round < 30; ++round) {
    std::shuffle(events.begin(), events.end(), random);
    CHECK(join(events) == std::vector<Joined>{{a.bytes}, {b.bytes}, {c.bytes}});
  }
}

TEST_CASE("chunks go by sequence number, even where their times disagree") {
  Events events = events_of(stream_of(1), 0);
  for (Event& event : events) event.raw_time = 100 - event.raw_time;
  CHECK(join(events) == std::vector<Joined>{{stream_of(1).bytes}});
}

TEST_CASE("a reused pid and instance number begin a new snapshot") {
  const auto [a, b] = std::array{stream_of(1), stream_of(2)};
  CHECK(join(events_of(a, 0) + events_of(b, kNanosPerSecond)) == std::vector<Joined>{{a.bytes}, {b.bytes}});
  CHECK(join(events_of(a, 0) + events_of(a, kNanosPerSecond)) == std::vector<Joined>{{a.bytes}, {a.bytes}});

  Assembler assembler;
  for (const int64_t process : {1, 2}) {
    for (const Event& event : events_of(a, 0)) assembler.add(event, {.process = process});
  }
  CHECK(assembler.assemble().size() == 2);
}

TEST_CASE("the head of one snapshot and the tail of a later one do not make a whole") {
  const Events head = without(events_of(stream_of(1), 0), 3, 3);
  const Events tail = without(events_of(stream_of(2), 100 * kNanosPerSecond), 0, 3);
  const std::vector<Joined> streams = join(head + tail);
  REQUIRE(streams.size() == 2);
  CHECK(streams[0].flaw != "");
  CHECK(streams[1].flaw != "");
}

TEST_CASE("each kind of loss is named, and leaves the bytes before it") {
  const writers::HeapStream stream = stream_of(1);
  const Events events = events_of(stream, 0);
  const Joined middle = join(without(events, 3)).at(0);
  CHECK(contains(middle.flaw, "1 of its 4 chunks"));
  CHECK(middle.bytes.size() == stream.table_size + 16384);
  CHECK(parse_stream(middle.bytes).total().blocks == (16384 - 32) / 24);
  CHECK(contains(join(without(events, 4)).at(0).flaw, "bytes reached the trace"));
  CHECK(contains(join(without(events, 5)).at(0).flaw, "end marker"));
  CHECK(join(without(events, 1)) == std::vector<Joined>{{stream.bytes}});
}

TEST_CASE("no loss of events passes for a whole snapshot") {
  const writers::HeapStream stream = stream_of(1);
  const Events events = events_of(stream, 0);
  for (unsigned kept = 1; kept < 1U << events.size(); ++kept) {
    Events some;
    for (size_t index = 0; index < events.size(); ++index) {
      if ((kept >> index & 1) != 0) some.push_back(events[index]);
    }
    const std::vector<Joined> streams = join(some);
    REQUIRE(streams.size() == 1);
    const bool seems_whole = streams[0].flaw.empty() && parse_stream(streams[0].bytes).flaw.empty();
    CHECK(seems_whole == ((kept | 0b10) == 0b111111));
  }
}

TEST_CASE("a chunk that is shorter than it claims counts as lost") {
  Events events = events_of(stream_of(1), 0);
  events[2].payload = events[2].payload.first(100);
  CHECK(contains(join(events).at(0).flaw, "1 of its 4 chunks"));
}

}  // namespace
}  // namespace etwlens::heap
