#include "storage/live/recorder.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <random>
#include <set>

#include <doctest/doctest.h>

#include "decoder/events/providers.h"
#include "storage/live/ledger.h"
#include "storage/live/notes.h"
#include "storage/live/pruning.h"
#include "storage/os/file.h"
#include "storage/trace/event_scan.h"
#include "storage/trace/events_by_id.h"
#include "tests/support/errors.h"
#include "tests/support/storage/made_up_machine.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::storage {
namespace {

using namespace writers;
using testing::contains;
using testing::error_from;
using testing::TestStore;

constexpr FileTime kStart{134'116'992'000'000'000};
constexpr int64_t kSecond = 10'000'000;  // in raw time
constexpr Guid kFlood = "11111111-2222-3333-4444-555555555555"_guid;
constexpr Retention kSmall{.max_bytes = kMinRecordingBytes, .min_free_bytes = 0};

Recorder record(TestStore& store, Retention retention = kSmall, bool is_always_on = false) {
  return {store.store(),
          {.session = "s", .name = "recording", .kind = "live", .is_always_on = is_always_on, .retention = retention},
          {.start = kStart, .pointer_size = 8}};
}

void add_all(Recorder& recorder, const std::vector<OwnedEvent>& events) {
  for (const Event& event : events) recorder.add(event);
}

// 64 KB of noise an event, a second apart, each half megabyte committed.
void flood(Recorder& recorder, int64_t first_second, int megabytes, const std::function<void()>& after_commit = {}) {
  static const ByteBuffer noise = [] {
    std::mt19937 random(1);
    ByteBuffer bytes(1 << 20);
    for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random());
    return bytes;
  }();
  for (int64_t index = 0; index < megabytes * 16; ++index) {
    recorder.add({.type = {.provider = kFlood, .kind = EventKind::kManifest},
                  .raw_time = (first_second + index) * kSecond,
                  .payload = Bytes(noise).subspan(static_cast<size_t>(index % 16) << 16, 1 << 16)});
    if (index % 8 != 7) continue;
    recorder.commit(kStart);
    if (after_commit) after_commit();
  }
}

uint64_t bytes_on_disk(const TestStore& store) {
  return os::folder_size(store.folder() + "/traces");
}

const std::string kNamedEvents =
    "SELECT ts, pid, process_id, process, tid, name, (SELECT group_concat(coalesce(symbol, address)) FROM "
    "stack_frames(e.id)) FROM events e ";

}  // namespace

TEST_CASE("a recording shows what was committed, and a reader keeps the revision that it began with") {
  TestStore store;
  {
    Recorder recorder = record(store);
    recorder.add(sample({1}, 12, 1));
    CHECK(store.sql("SELECT count(*) FROM events") == "0");
    recorder.commit(kStart);
    TraceReader earlier = store.read();
    add_all(recorder, {sample({2}, 12, 1), thread(Life::kRundownStart, {0}, {.pid = 8, .tid = 12})});
    recorder.commit(kStart);
    CHECK(store.sql("SELECT pid FROM events WHERE name = 'PerfInfo/Sample'") == "8; 8");
    CHECK(run_sql(earlier, "SELECT id FROM events").rows.size() == 1);
    CHECK(store->trace("latest").state == TraceState::kRecording);
    CHECK(error_from([&] { store->delete_trace("latest"); }).code() == ErrorCode::kConflict);
    recorder.add(sample({3}, 12, 1));
  }
  CHECK(store->trace("latest").state == TraceState::kComplete);
  CHECK(store.sql("SELECT count(*) FROM events") == "4");
  store->delete_trace("latest");
  CHECK(os::list_folder(store.folder() + "/traces").empty());
}

TEST_CASE("a recording that is read after every commit ends with the answers of an import") {
  const std::vector<OwnedEvent> events = testing::MadeUpMachine(3, {.processes = 5, .mean_life = 400}).take(3000);
  TestStore store;
  const std::string imported = store.add(events);
  Recorder recorder = record(store);
  for (size_t index = 0; index < events.size(); ++index) {
    recorder.add(events[index]);
    if (index % 100 != 99) continue;
    recorder.commit(kStart);
    store.read();
  }
  for (const std::string& query :
       {kNamedEvents + "ORDER BY 1", std::string("SELECT * FROM modules"), std::string("SELECT * FROM threads")}) {
    const bool same = store.sql(query, imported) == store.sql(query, recorder.trace_id());
    CHECK(same);
  }
}

TEST_CASE("live is the always-on session's trace while it records, and latest never is") {
  TestStore store;
  const std::string imported = store.add({});
  {
    const Recorder recorder = record(store, kSmall, true);
    CHECK(store->trace("live").id == recorder.trace_id());
    CHECK(store->trace("latest").id == imported);
  }
  CHECK(error_from([&] { store->trace("live"); }).code() == ErrorCode::kNotFound);
}

TEST_CASE("the files of a recording, copied at any moment as a crash leaves them, hold every commit") {
  TestStore store;
  Recorder recorder = record(store);
  add_all(recorder, {sample({1}, 12, 1), sample({2}, 12, 1)});
  recorder.commit(kStart);
  recorder.add(sample({3}, 12, 1));
  TestStore crashed;
  for (const std::string suffix : {".db", ".db-wal"}) {
    const std::string file = "/traces/" + recorder.trace_id() + suffix;
    os::write_file_atomically(crashed.folder() + file, os::read_file(store.folder() + file, UINT32_MAX));
  }
  crashed.reopen();
  CHECK(crashed->trace("recording").state == TraceState::kComplete);
  CHECK(crashed.sql("SELECT count(*) FROM events") == "2");
}

TEST_CASE("a flood stays within max_bytes, and evicts neither rare events nor the machine's description") {
  TestStore store;
  Recorder recorder = record(store);
  add_all(recorder, {classic_event({0}, providers::kConfig, 10, 3, {}), tcp(Tcp::kConnect, {1}, {.pid = 8})});
  flood(recorder, 1, 24, [&] { REQUIRE(bytes_on_disk(store) <= kSmall.max_bytes); });
  const TraceInfo trace = store->trace("latest");
  CHECK(bytes_on_disk(store) > kSmall.max_bytes / 2);
  CHECK(store.sql("SELECT count(*) FROM events WHERE ts < 1e9") == "2");
  CHECK(store.sql("SELECT count(*) FROM events") == std::to_string(trace.events));
  REQUIRE(trace.whole_from.has_value());
  CHECK(trace.has_expired({*trace.whole_from - 1, trace.last_ts}));
  CHECK_FALSE(trace.has_expired({*trace.whole_from, trace.last_ts}));
  const std::string since = std::to_string(*trace.whole_from);
  CHECK(store.sql("SELECT count(*) = max(ts) / 1000000000 - " + since +
                  " / 1000000000 FROM events WHERE ts >= " + since) == "1");
}

TEST_CASE("a session's limits span its traces: the earlier one shrinks, and goes when it is spent") {
  TestStore store;
  std::string earlier;
  {
    Recorder recorder = record(store);
    earlier = recorder.trace_id();
    flood(recorder, 0, 5);
  }
  const uint64_t events = store->trace(earlier).events;
  Recorder recorder = record(store);
  const auto within_limit = [&] { REQUIRE(bytes_on_disk(store) <= kSmall.max_bytes); };
  flood(recorder, 100, 3, within_limit);
  CHECK(store->trace(earlier).events < events);
  CHECK(store.sql("SELECT count(fields) > 10 FROM events", earlier) == "1");
  flood(recorder, 200, 6, within_limit);
  CHECK(store->traces().size() == 1);
}

TEST_CASE("a full disk shrinks the history to its least") {
  TestStore store;
  Recorder recorder = record(store, {.min_free_bytes = UINT64_MAX});
  flood(recorder, 0, 12);
  CHECK(store->trace("latest").events <= 64);
  CHECK(store->trace("latest").events >= 32);
}

TEST_CASE("a reader that makes the log outgrow its limit is stopped") {
  TestStore store;
  Recorder recorder = record(store);
  flood(recorder, 0, 1);
  std::promise<void> reading;
  auto refusal = std::async(std::launch::async, [&] {
    Progress progress;
    TraceReader reader = store->read("latest", progress);
    reading.set_value();
    return error_from([&] {
      run_sql(reader, "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n",
              {.time = 100 * kNanosPerSecond});
    });
  });
  reading.get_future().wait();
  flood(recorder, 100, 4);
  CHECK(contains(refusal.get().detail(), "held up a recording"));
  CHECK(recorder.events_lost() == 0);
}

TEST_CASE("events expire by age, while a process that lives on keeps its name and modules") {
  TestStore store;
  Recorder recorder = record(store, {.max_age = 100 * kNanosPerSecond, .min_free_bytes = 0});
  add_all(recorder, {process(Life::kStart, {1}, {.pid = 8, .name = "app.exe"}), thread(Life::kStart, {2}, {8, 12}),
                     image(Life::kStart, {3}, {8, "app.exe", 0x1000, 0x1000}), sample({4}, 12, 0)});
  recorder.commit(kStart);
  add_all(recorder, {sample({200 * kSecond}, 12, 0), stack_walk({200 * kSecond}, {200 * kSecond, 8, 12}, {0x1010})});
  recorder.commit(kStart.plus(200 * kNanosPerSecond));
  CHECK(store.sql(kNamedEvents + "WHERE name <> 'StackWalk/Stack'") ==
        "200000000000|8|10000000008|app.exe|12|PerfInfo/Sample|app+0x10");
  TraceReader reader = store.read();
  CHECK(contains(error_from([&] { reader.event(1); }).detail(), "expired"));
}

TEST_CASE("pruning keeps the answers for the events that are held, and the tables small") {
  std::vector<OwnedEvent> events =
      testing::MadeUpMachine(5, {.processes = 5, .mean_life = 150, .distinct_stacks = 100'000}).take(12'000);
  TestStore store;
  const RecordingInfo slow_clock{
      .start = kStart, .clocks = {{.frequency = 100}}, .pointer_size = 8};  // an event a second
  const auto record_all = [&](const std::string& session, std::optional<Nanos> max_age) {
    Recorder recorder(store.store(),
                      {.session = session, .name = session, .retention = {.max_age = max_age, .min_free_bytes = 0}},
                      slow_clock);
    for (size_t index = 0; index < events.size(); ++index) {
      recorder.add(events[index]);
      if (index % 200 == 199) recorder.commit(kStart.plus(slow_clock.clocks[0].to_nanos(events[index].raw_time)));
    }
    return recorder.trace_id();
  };
  const std::string whole = record_all("whole", std::nullopt);
  const std::string pruned = record_all("pruned", 1000 * kNanosPerSecond);
  const auto parts_in = [&store](const std::string& trace, bool prune) {
    sqlite::Database file(store.folder() + "/traces/" + trace + ".db", sqlite::Database::Access::kReadWrite);
    if (prune) prune_stacks(file);
    return file.integer("SELECT count(*) FROM stack_parts");
  };
  CHECK(parts_in(pruned, true) * 5 < parts_in(whole, false));

  const std::string held =
      kNamedEvents + "WHERE ts >= " + std::to_string(store->trace(pruned).whole_from.value()) + " ORDER BY 1";
  const bool same = store.sql(held, whole) == store.sql(held, pruned);
  CHECK(same);
  CHECK(store.sql(held, pruned).size() > 50'000);
  for (const std::string table : {"processes", "threads", "modules"}) {
    CAPTURE(table);
    CHECK(std::stoi(store.sql("SELECT count(*) FROM " + table, pruned)) * 3 <
          std::stoi(store.sql("SELECT count(*) FROM " + table, whole)));
  }
}

TEST_CASE("repeated rundowns of what lives on do not pile up") {
  TestStore store;
  Recorder recorder = record(store, {.max_age = 100 * kNanosPerSecond, .min_free_bytes = 0});
  const Image library{8, "app.dll", 0x1000, 0x1000, 0xABC};
  for (int64_t second = 0; second < 3000; ++second) {
    const At at{second * kSecond};
    add_all(recorder, {process(Life::kRundownStart, at, {.pid = 8, .name = "app.exe"}), image_id(at, library),
                       image(Life::kRundownStart, at, library), thread(Life::kRundownStart, at, {8, 12})});
    if (second % 100 == 99) recorder.commit(kStart.plus(second * kNanosPerSecond));
  }
  sqlite::Database file(store.folder() + "/traces/" + recorder.trace_id() + ".db", sqlite::Database::Access::kReadOnly);
  for (const std::string table : {"process_records", "thread_records", "image_records"}) {
    CHECK(file.integer("SELECT count(*) FROM " + table) < 1000);
  }
  CHECK(store.sql("SELECT p.name, m.name, key FROM processes p JOIN modules m USING (process_id)") ==
        "app.exe|app.dll|00000ABC1000");
}

TEST_CASE("following by id gives each event once, late ones too, and counts what expired unseen") {
  TestStore store;
  Recorder recorder = record(store, {.max_age = 100 * kNanosPerSecond, .min_free_bytes = 0});
  for (const int64_t second : {1, 300, 200, 400}) {
    add_all(recorder, {sample({second * kSecond}, 12, 0), sample({second * kSecond}, 16, 0)});
    recorder.commit(kStart.plus(150 * kNanosPerSecond));
  }
  TraceReader reader = store.read();
  for (const EventId after : {0, 1, 3}) {
    EventsById follower(reader, {.tid = 16}, after);
    std::vector<EventId> ids;
    while (const StoredEvent* const event = follower.next()) ids.push_back(event->id());
    CHECK(ids == std::vector<EventId>{4, 6, 8});
    CHECK(follower.expired() == static_cast<uint64_t>(std::max<EventId>(2 - after, 0)));
  }
  CHECK(EventsById(reader, {}, 8).next() == nullptr);
}

TEST_CASE("a moved clock keeps ts rising, and each pass keeps its own stacks") {
  TestStore store;
  Recorder recorder = record(store);
  for (const Nanos origin : {0, 1000}) {
    recorder.set_clock(0, {.origin = origin});
    add_all(recorder, {sample({1}, 12, 0), stack_walk({2}, {1, 8, 12}, {0xA + static_cast<uint64_t>(origin)})});
  }
  recorder.commit(kStart);
  CHECK(store.sql("SELECT ts, ltrim(address, '0x') FROM events e, stack_frames(e.id)") == "100|a; 1100|3f2");
}

TEST_CASE("time follows the wall clock through anchors, both ways and after a restart") {
  constexpr Nanos kHour = 3600 * kNanosPerSecond;
  TestStore store;
  {
    Recorder recorder = record(store);
    recorder.anchor(60 * kNanosPerSecond, kStart.plus(60 * kNanosPerSecond + 200));
    recorder.anchor(kHour, kStart.plus(9 * kHour));  // it slept
    recorder.set_fact("retpoline", "off");
    recorder.add(sample({3601 * kSecond}, 12, 0));
  }
  store.reopen();
  const TraceInfo trace = store->trace("latest");
  CHECK(trace.anchors.size() == 1);
  CHECK(trace.facts.at("retpoline") == "off");
  CHECK(store.sql("SELECT time FROM events") == "2026-01-01T09:00:01.0000000Z");
  CHECK(trace.ts_at(kStart.plus(10 * kHour)) == 2 * kHour);
  CHECK(trace.ts_at(kStart.plus(5 * kHour)) == kHour);
  CHECK(trace.ts_at(kStart.plus(kHour / 2)) == kHour / 2);
}

TEST_CASE("loss is kept with its time, and its list stays short without losing a count") {
  TraceInfo notes;
  add_loss(notes, {LossStage::kKernel, {0, 10}});
  for (Nanos ts = 1000; ts < 2000; ++ts) add_loss(notes, {LossStage::kQueue, {ts * ts, ts * ts + 1}, 2});
  CHECK(notes.losses.size() == kMaxLosses);
  uint64_t events = 0;
  for (const Loss& loss : notes.losses) events += loss.events;
  CHECK(events == 2000);
  CHECK(notes.losses_in({5, 6}).size() == 1);
  CHECK(notes.losses_in({10, 1'000'000}).empty());
  for (Nanos ts = 1000; ts < 2000; ++ts) REQUIRE(notes.losses_in({ts * ts, ts * ts + 1}).size() == 1);
}

TEST_CASE("events that cannot be written are counted, and recording goes on") {
  TestStore store;
  Recorder recorder = record(store);
  recorder.add(sample({1}, 12, 0));
  recorder.commit(kStart);
  // A failure of any kind takes this path; a disk that fills is tried end to end.
  recorder.add(sample({2}, 12, 0));
  ByteBuffer schema(60'000);
  for (uint32_t index = 0; recorder.events_lost() == 0; ++index) {
    std::memcpy(schema.data(), &index, sizeof(index));
    recorder.add(manifest_event({3}, kFlood, 0, 0, {}).with_item(ExtendedType::kProviderTraits, schema));
    REQUIRE(index < 2000);
  }
  recorder.commit(kStart);
  recorder.add(sample({4}, 12, 0));
  recorder.commit(kStart);
  const TraceInfo trace = store->trace("latest");
  CHECK(store.sql("SELECT max(ts) FROM events") == "400");
  REQUIRE(trace.losses_in({300, 301}).size() == 1);
  CHECK(trace.losses[0].stage == LossStage::kStore);
  CHECK(contains(trace.warnings.at(0), "could not be stored"));
}

TEST_CASE("the ledger caps the chunks and the state events that memory must hold") {
  Ledger ledger;
  ledger.add({.chunk = {.first_id = 1, .stream = Stream::kHeapSnapshots}});
  for (size_t count = 0; count < kMaxSessionChunks; ++count)
    ledger.add({.chunk = {.first_id = 2, .stream = Stream::kPower}});
  CHECK(ledger.take_past_counts().value().chunk.stream == Stream::kPower);
  CHECK_FALSE(ledger.take_past_counts().has_value());
  ledger.add({.chunk = {.stream = Stream::kState, .count = kMaxSessionStateEvents + 1}});
  CHECK(ledger.take_past_counts().value().chunk.stream == Stream::kState);
}

TEST_CASE("live is always there while a recording goes on in new traces") {
  TestStore store;
  Recorder recorder = record(store, kSmall, true);
  const std::string first = recorder.trace_id();
  recorder.add(sample({1}, 12, 1));
  std::atomic<bool> is_done = false;
  auto watcher = std::async(std::launch::async, [&] {
    while (!is_done) store->trace("live");
  });
  for (int round = 0; round < 3; ++round) recorder.begin_new_trace({.start = kStart, .pointer_size = 8});
  is_done = true;
  CHECK_NOTHROW(watcher.get());
  recorder.add(sample({2}, 12, 1));
  recorder.commit(kStart);
  CHECK(store->trace(first).state == TraceState::kComplete);
  CHECK(store.sql("SELECT ts FROM events", first) == "100");
  CHECK(store.sql("SELECT ts FROM events", "live") == "200");
}

TEST_CASE("a stack key's definition is pruned once its uses have expired, and the key's later meaning stays") {
  TestStore store;
  Recorder recorder = record(store, {.max_age = 100 * kNanosPerSecond, .min_free_bytes = 0});
  for (const int64_t second : {1, 500}) {
    const int64_t time = second * kSecond;
    add_all(recorder, {sample({time}, 12, 0), stack_key({time + 1}, {time, 8, 12}, 77),
                       stack_key_definition({time + 2}, 77, {static_cast<uint64_t>(second)}, KeyDefinition::kEvicted)});
    recorder.commit(kStart.plus(second * kNanosPerSecond));
  }
  sqlite::Database file(store.folder() + "/traces/" + recorder.trace_id() + ".db",
                        sqlite::Database::Access::kReadWrite);
  const std::string trace = recorder.trace_id();
  recorder.begin_new_trace({.start = kStart});
  prune_stacks(file);
  CHECK(file.integer("SELECT count(*) FROM stack_keys") == 1);
  CHECK(file.integer("SELECT count(*) FROM stack_parts") == 1);
  CHECK(store.sql("SELECT address FROM events e, stack_frames(e.id)", trace) == "0x00000000000001f4");
}

}  // namespace etwlens::storage
