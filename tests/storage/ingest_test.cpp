#include <algorithm>
#include <random>

#include <doctest/doctest.h>

#include "decoder/base/byte_writer.h"
#include "decoder/events/providers.h"
#include "decoder/writers/kernel_events.h"
#include "storage/ingest/type_table.h"
#include "storage/queries/state_lists.h"
#include "storage/trace/event_scan.h"
#include "tests/support/storage/made_up_machine.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::storage {
namespace {

using namespace writers;
using testing::TestStore;

constexpr Guid kProvider = "11111111-2222-3333-4444-555555555555"_guid;
constexpr uint64_t kKernelBase = 0xFFFFF80000000000;

ByteBuffer noise(std::mt19937& random, size_t size) {
  ByteBuffer bytes(size);
  for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random());
  return bytes;
}

OwnedEvent random_event(std::mt19937& random, int64_t time) {
  const At at{time, static_cast<uint16_t>(random() % 3000), static_cast<uint8_t>(random() % 2 == 0 ? 4 : 8)};
  OwnedEvent event = manifest_event(at, kProvider, random() % 5, random() % 2, noise(random, random() % 70));
  if (random() % 3 == 0) event = event.with_item(ExtendedType::kRelatedActivity, noise(random, 16));
  if (random() % 3 == 0) event.activity = load<Guid>(noise(random, 16).data());
  event.type.keyword = uint64_t{1} << (random() % 2 * 63);
  event.processor_time = load<uint64_t>(noise(random, 8).data());
  return event.written_by(random() % 4 == 0 ? kNoId : random(), random() % 7);
}

bool same_record(const Event& left, const Event& right) {
  return left.type == right.type && left.raw_time == right.raw_time && left.cpu == right.cpu && left.pid == right.pid &&
         left.tid == right.tid && left.processor_time == right.processor_time && left.activity == right.activity &&
         std::ranges::equal(left.extended, right.extended) && std::ranges::equal(left.payload, right.payload);
}

const std::string kStacksOfSamples =
    "SELECT (SELECT group_concat(ltrim(address, '0x'), ' ') FROM stack_frames(e.id)) FROM events e "
    "WHERE name = 'PerfInfo/Sample'";

}  // namespace

TEST_CASE("records come back whole and in time order, however they arrived") {
  std::mt19937 random(1);
  std::vector<OwnedEvent> events;
  for (int64_t time = -50; time < 9000; ++time) events.push_back(random_event(random, time * 37));
  std::vector<OwnedEvent> shuffled = events;
  std::ranges::shuffle(shuffled, random);
  TestStore store;
  store.add(shuffled);

  TraceReader reader = store.read();
  CHECK(reader.index().chunks.size() == 3);
  EventScan scan(reader, {});
  for (const OwnedEvent& event : events) {
    const StoredEvent* const stored = scan.next();
    REQUIRE(stored != nullptr);
    REQUIRE(same_record(stored->record(), event));
    REQUIRE(stored->ts() == event.raw_time * 100);
  }
  CHECK(scan.next() == nullptr);
}

TEST_CASE("a reused pid is two processes, each with its own events and modules") {
  TestStore store;
  store.add({process(Life::kRundownStart, {1}, {.pid = 8, .name = "old.exe"}),
             image(Life::kRundownStart, {1}, {.pid = 8, .path = "C:\\old.exe", .base = 0x1000, .size = 0x1000}),
             thread(Life::kRundownStart, {1}, {.pid = 8, .tid = 12}), sample({5}, 12, 0x1010),
             stack_walk({5}, {5, 8, 12}, {0x1010}),
             process(Life::kEnd, {10}, {.pid = 8, .name = "old.exe", .exit_status = 3}),
             process(Life::kStart, {20}, {.pid = 8, .name = "new.exe"}),
             image(Life::kStart, {21}, {.pid = 8, .path = "C:\\new.exe", .base = 0x1000, .size = 0x1000}),
             thread(Life::kStart, {22}, {.pid = 8, .tid = 16}), sample({25}, 16, 0x1020),
             stack_walk({25}, {25, 8, 16}, {0x1020})});
  CHECK(store.sql("SELECT process_id, name, start_ts, end_ts, exit_status FROM processes WHERE pid = 8") ==
        "10000000008|old.exe|NULL|1000|3; 20000000008|new.exe|2000|NULL|NULL");
  CHECK(store.sql("SELECT process, symbol FROM events e, stack_frames(e.id) WHERE name = 'PerfInfo/Sample'") ==
        "old.exe|old+0x10; new.exe|new+0x20");
  CHECK(store.sql("SELECT ts FROM events WHERE process_id = 20000000008 AND name = 'PerfInfo/Sample'") == "2500");
  const TraceReader reader = store.read();
  const std::vector<const storage::Process*> running = list_processes(reader.index(), {.pid = 8, .at = 2100});
  REQUIRE(running.size() == 1);
  CHECK(running[0]->name == "new.exe");
}

TEST_CASE("a pid is split where records were lost, and not where they merely repeat") {
  const writers::Process app{.pid = 8, .name = "app.exe"};
  const std::string names = "SELECT name FROM processes WHERE pid = 8";
  TestStore store;
  store.add({process(Life::kRundownStart, {1}, app), process(Life::kStart, {2}, app), process(Life::kEnd, {9}, app),
             process(Life::kRundownEnd, {90'000'000}, app)});
  CHECK(store.sql(names) == "app.exe");
  store.add({process(Life::kStart, {1}, app), process(Life::kStart, {90'000'000}, app)});
  CHECK(store.sql(names) == "app.exe; app.exe");
  store.add({process(Life::kRundownStart, {1}, app), process(Life::kRundownEnd, {9}, {.pid = 8, .name = "other.exe"})});
  CHECK(store.sql(names) == "app.exe; other.exe");
  store.add({manifest_event({1}, kProvider, 1, 0, {}).written_by(8, 12), process(Life::kStart, {5}, app)});
  CHECK(store.sql("SELECT process_id, process FROM events") == "8|NULL; 10000000008|app.exe");
}

TEST_CASE("a process whose Start was lost gets the events that come well after its predecessor's End") {
  const auto event_at = [](int64_t time) { return manifest_event({time}, kProvider, 1, 0, {}).written_by(8, 12); };
  TestStore store;
  store.add({process(Life::kEnd, {1}, {.pid = 8, .name = "old.exe"}), event_at(2), event_at(50'000'000),
             process(Life::kRundownEnd, {90'000'000}, {.pid = 8, .name = "new.exe"})});
  CHECK(store.sql("SELECT process FROM events WHERE name = 'EventID(1)'") == "old.exe; new.exe");
}

TEST_CASE("a sample belongs to its thread's latest earlier record, even an End, else to the first later one") {
  TestStore store;
  store.add({sample({1}, 12, 1), thread(Life::kEnd, {2}, {.pid = 8, .tid = 12}), sample({3}, 12, 1),
             thread(Life::kStart, {4}, {.pid = 20, .tid = 12}), sample({5}, 12, 1), sample({6}, 0, 1),
             sample({7}, 40, 1), sample({8}, 44, 1), stack_walk({9}, {8, 24, 44}, {1})});
  CHECK(store.sql("SELECT pid FROM events WHERE name = 'PerfInfo/Sample'") == "8; 8; 20; 0; NULL; 24");
  CHECK(store.sql("SELECT pid FROM threads WHERE tid = 12") == "8; 20");
}

TEST_CASE("each of a tid's lifetimes gets its own samples, however many there are") {
  std::vector<OwnedEvent> events;
  for (uint32_t tid = 1; tid <= 20; ++tid) {
    for (uint32_t life = 1; life <= tid; ++life) {
      const int64_t start = 10 * int64_t{life};
      events.push_back(thread(Life::kStart, {start}, {.pid = life, .tid = tid}));
      for (const int64_t time : {start, start + 9}) events.push_back(sample({time}, tid, life));
    }
  }
  TestStore store;
  store.add(events);
  CHECK(store.sql("SELECT count(*), sum(pid = ts / 1000) FROM events WHERE name = 'PerfInfo/Sample'") == "420|420");
}

TEST_CASE("an address is named by the module that was there at the time") {
  const Image first{.path = "\\SystemRoot\\first.sys", .base = kKernelBase, .size = 0x2000, .time_stamp = 0xABC};
  const Image second{.path = "\\SystemRoot\\second.sys", .base = kKernelBase + 0x1000, .size = 0x2000};
  std::vector<OwnedEvent> events = {image_id({1}, first), image_pdb({1}, first, {"d:\\first.pdb", kProvider, 26}),
                                    image(Life::kRundownStart, {1}, first), image(Life::kEnd, {10}, first),
                                    image(Life::kStart, {20}, second)};
  for (const int64_t time : {0, 5, 15, 25}) {
    events.push_back(sample({time}, 12, 0));
    events.push_back(stack_walk({time}, {time, 8, 12}, {kKernelBase + 0x1800}));
  }
  TestStore store;
  store.add(events);
  CHECK(store.sql("SELECT symbol FROM events e, stack_frames(e.id) WHERE name = 'PerfInfo/Sample'") ==
        "first+0x1800; first+0x1800; NULL; second+0x800");
  CHECK(store.sql("SELECT name, key, pdb, pdb_key FROM modules") ==
        "first.sys|00000ABC2000|first.pdb|111111112222333344445555555555551A; second.sys|NULL|NULL|NULL");
}

TEST_CASE("the parts of a late stack are joined in order, and only to their own thread's event") {
  TestStore store;
  store.add({stack_walk({.time = 140'000'000, .cpu = 3}, {10, 8, 12}, {0x21, 0x22}), sample({10}, 12, 0),
             sample({.time = 10, .cpu = 1}, 16, 0), stack_walk({11}, {10, 8, 12}, {kKernelBase + 1})});
  CHECK(store.sql(kStacksOfSamples) == "fffff80000000001 21 22; NULL");
}

TEST_CASE("idle samples of one instant keep their own processors' stacks") {
  TestStore store;
  store.add({sample({1, 0}, 0, 0), sample({1, 1}, 0, 0), stack_walk({2, 1}, {1, 0, 0}, {0xB}),
             stack_walk({2, 0}, {1, 0, 0}, {0xA})});
  CHECK(store.sql(kStacksOfSamples) == "a; b");
}

TEST_CASE("a stack key means the frames of its next definition") {
  TestStore store;
  store.add({sample({1}, 12, 0), stack_key({2}, {1, 8, 12}, 77),
             stack_key_definition({3}, 77, {0xA}, KeyDefinition::kEvicted), sample({4}, 12, 0),
             stack_key({5}, {4, 8, 12}, 77), sample({6}, 12, 0), stack_key({7}, {6, 8, 12}, 77),
             stack_key_definition({8}, 77, {0xB, 0xC})});
  CHECK(store.sql(kStacksOfSamples) == "a; b c; b c");
  CHECK(store.sql("SELECT count(DISTINCT stack_id), count(stack_id) FROM events") == "2|3");
}

TEST_CASE("a stack whose key is never defined says that it is incomplete") {
  TestStore store;
  store.add({sample({1}, 12, 0), stack_walk({2}, {1, 8, 12}, {kKernelBase}), stack_key({3}, {1, 8, 12}, 77)});
  TraceReader reader = store.read();
  const std::optional<Stack> stack = EventScan(reader, {}).next()->stack();
  REQUIRE(stack.has_value());
  CHECK_FALSE(stack->complete);
  CHECK(stack->frames.size() == 1);
}

TEST_CASE("an event that names no thread gets the stack taken on its processor") {
  TestStore store;
  store.add({system_call_exit({.time = 1, .cpu = 1}, 0), system_call_exit({.time = 1, .cpu = 2}, 0),
             stack_walk({.time = 2, .cpu = 2}, {1, 8, 12}, {0xA})});
  CHECK(store.sql("SELECT cpu FROM events WHERE stack_id IS NOT NULL") == "2");
}

TEST_CASE("events of one instant keep the stacks that they carry apart") {
  const auto carrying = [](uint64_t frame) {
    ByteWriter item;
    return manifest_event({1}, kProvider, 1, 0, {})
        .written_by(8, 12)
        .with_item(ExtendedType::kStack64, item.u64(0).u64(frame).view());
  };
  TestStore store;
  store.add({carrying(0xA), carrying(0xB)});
  CHECK(store.sql("SELECT e.id, ltrim(address, '0x') FROM events e, stack_frames(e.id)") == "1|a; 2|b");
}

TEST_CASE("shuffled, delayed delivery gives the same answers as ordered delivery") {
  const char* const events_with_stacks =
      "SELECT ts, cpu, pid, process_id, process, tid, name, (SELECT group_concat(coalesce(symbol, address)) FROM "
      "stack_frames(e.id)) FROM events e ORDER BY 1, 2, 7, 6, 8";
  for (const unsigned seed : {1U, 2U}) {
    std::vector<OwnedEvent> events = testing::MadeUpMachine(seed, {.processes = 6, .mean_life = 600}).take(9000);
    TestStore store;
    const std::string ordered = store.add(events);
    std::mt19937 random(seed);
    std::ranges::shuffle(events, random);
    const std::string shuffled = store.add(events);
    for (const char* const query :
         {events_with_stacks, "SELECT * FROM processes", "SELECT * FROM threads", "SELECT * FROM modules",
          "SELECT * FROM event_types", "SELECT count(DISTINCT stack_id) FROM events"}) {
      CAPTURE(query);
      const bool same = store.sql(query, ordered) == store.sql(query, shuffled);
      CHECK(same);
    }
    CHECK(store.sql("SELECT count(*) > count(DISTINCT pid) FROM processes") == "1");
    CHECK(store.sql("SELECT count(stack_id) > 1000 FROM events") == "1");
  }
}

}  // namespace etwlens::storage
