#include <algorithm>
#include <numeric>
#include <random>

#include <doctest/doctest.h>

#include "storage/os/folder.h"
#include "storage/queries/event_counts.h"
#include "storage/trace/event_scan.h"
#include "tests/support/errors.h"
#include "tests/support/storage/made_up_machine.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::storage {
namespace {

using testing::contains;
using testing::error_from;
using testing::MadeUpMachine;
using testing::TestStore;

// Delivered a little out of order and with many equal times, so that chunks overlap and tie.
void add_busy_trace(TestStore& store) {
  std::vector<writers::OwnedEvent> events =
      MadeUpMachine(7, {.processes = 8, .mean_life = 4000, .cpus = 4}).take(24'000);
  std::mt19937 random(7);
  for (writers::OwnedEvent& event : events) event.raw_time -= event.raw_time % 400;
  for (size_t index = 0; index + 2000 < events.size(); ++index)
    std::swap(events[index], events[index + random() % 2000]);
  store.add(events);
}

// "@" stands before each column, where a unary plus keeps a condition from being pushed down.
std::string random_condition(std::mt19937& random) {
  const std::string ts = std::to_string(random() % 6000 * 40'000);
  const std::string pid = std::to_string(MadeUpMachine::pid_of(random() % 9));
  const std::vector<std::string> conditions = {"@ts >= " + ts,
                                               "@ts > " + ts,
                                               "@ts < " + ts + ".5",
                                               "@ts <= " + ts,
                                               "@ts = " + ts,
                                               "@ts < 1e30",
                                               "@pid = " + pid,
                                               "@pid = " + pid + ".0",
                                               "@pid IN (1000, " + pid + ")",
                                               "@pid = 4294968296",
                                               "@pid = NULL",
                                               "@process_id = 2000000" + pid,
                                               "@tid = 100004",
                                               "@cpu = 2",
                                               "@id = " + std::to_string(random() % 25'000),
                                               "@name = 'PerfInfo/Sample'",
                                               "@name = 'perfinfo/sample'",
                                               "@name = 'thread/cswitch' COLLATE NOCASE",
                                               "@name = 'Thread/CSwitch  ' COLLATE RTRIM",
                                               "@provider = '9a280ac0-c8e0-11d1-84e2-00c04fb998a2'",
                                               "@opcode = 10"};
  return conditions[random() % conditions.size()];
}

std::string replace_marks(const std::string& text, std::string_view with) {
  std::string replaced;
  for (const char letter : text) replaced += letter == '@' ? with : std::string_view(&letter, 1);
  return replaced;
}

}  // namespace

TEST_CASE("pushed-down conditions and order give what a plain scan gives") {
  TestStore store;
  add_busy_trace(store);
  std::mt19937 random(8);
  int with_rows = 0;
  for (int round = 0; round < 40; ++round) {
    const std::string direction = round % 2 == 0 ? "" : " DESC";
    const std::string query = "SELECT id FROM events WHERE " + random_condition(random) + " AND " +
                              random_condition(random) + " ORDER BY @ts" + direction + ", @id" + direction +
                              " LIMIT 3000";
    CAPTURE(query);
    const std::string pushed = store.sql(replace_marks(query, ""));
    const bool same = pushed == store.sql(replace_marks(query, "+"));
    REQUIRE(same);
    with_rows += pushed.empty() ? 0 : 1;
  }
  CHECK(with_rows > 10);
  CHECK(store.sql("SELECT count(*) FROM events WHERE pid = '1000'") ==
        store.sql("SELECT count(*) FROM events WHERE pid = 1000"));
}

TEST_CASE("IN on a pushed-down text gives what a plain scan gives, in any collation") {
  TestStore store;
  store.add(MadeUpMachine(7, {.processes = 8}).take(300));
  const auto ids_where = [&store](const std::string& condition, std::string_view mark) {
    return store.sql(replace_marks("SELECT id FROM events WHERE " + condition + " ORDER BY @ts DESC, @id DESC", mark));
  };
  const std::string many = "WITH n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 999) SELECT 'A' || i FROM n";
  const std::vector<std::string> conditions = {
      "@name IN ('Thread/CSwitch', 'PerfInfo/Sample', 'perfinfo/sample', '')",
      "@name IN ('Thread/CSwitch', NULL, 7, x'00')",
      "@name COLLATE NOCASE IN ('thread/cswitch', 'THREAD/CSWITCH', 'other')",
      "@name IN (SELECT 'thread/cswitch' COLLATE NOCASE)",
      "@name IN (SELECT 'Thread/CSwitch  ' COLLATE RTRIM)",
      "@provider IN (SELECT upper(provider) COLLATE NOCASE FROM event_types WHERE name = 'Thread/CSwitch')",
      "@name IN (" + many + " UNION SELECT 'Thread/CSwitch')",
      "(@name IN ('Thread/CSwitch', 'other') OR @pid = 1000)",
      "(@name, @cpu) IN (SELECT 'Thread/CSwitch', 1)"};
  for (const std::string& condition : conditions) {
    CAPTURE(condition);
    CHECK(!ids_where(condition, "").empty());
    CHECK(ids_where(condition, "") == ids_where(condition, "+"));
  }
  CHECK(ids_where("@name IN (SELECT 'Thread/CSwitch' WHERE 0)", "").empty());
  CHECK(ids_where("@name IN ('thread/cswitch', 'other')", "").empty());
}

TEST_CASE("counts and timelines from summaries equal counts of the events") {
  TestStore store;
  add_busy_trace(store);
  TraceReader reader = store.read();
  std::mt19937 random(9);
  for (int round = 0; round < 12; ++round) {
    EventFilter filter;
    if (round % 2 == 1)
      filter.range = {static_cast<Nanos>(random() % 80'000'000),
                      static_cast<Nanos>(100'000'000 + random() % 200'000'000)};
    if (round % 3 == 1) filter.pid = MadeUpMachine::pid_of(random() % 8);
    if (round % 4 == 2) filter.type = [](const TypeInfo& type) { return type.name == "Thread/CSwitch"; };
    const Timeline timeline = count_over_time(reader, filter, 1 + round % 5);
    std::vector<uint64_t> by_bucket(timeline.counts.size());
    std::map<std::string, uint64_t> by_name;
    for (EventScan scan(reader, filter); const StoredEvent* const event = scan.next();) {
      ++by_bucket.at(static_cast<size_t>((event->ts() - timeline.from) / timeline.bucket_ns));
      ++by_name[event->type().name];
    }
    CHECK(timeline.counts == by_bucket);
    for (const NameCount& type : count_by_name(reader, filter)) by_name.at(type.name) -= type.count;
    CHECK(std::ranges::all_of(by_name, [](const auto& entry) { return entry.second == 0; }));
  }
}

TEST_CASE("a scan resumes after any event, in both orders, among equal times") {
  TestStore store;
  add_busy_trace(store);
  TraceReader reader = store.read();
  for (const Order order : {Order::kAscending, Order::kDescending}) {
    EventScan whole(reader, {}, order);
    std::optional<EventPosition> last;
    for (size_t count = 0; const StoredEvent* const event = whole.next(); ++count) {
      if (count % 97 == 0) REQUIRE(EventScan(reader, {}, order, last).next()->id() == event->id());
      last = {event->ts(), event->id()};
    }
    CHECK(EventScan(reader, {}, order, last).next() == nullptr);
  }
}

TEST_CASE("SQL reads fields as JSON and joins the tables") {
  TestStore store;
  store.add({writers::process(writers::Life::kStart, {1}, {.pid = 8, .name = "it's.exe"}),
             writers::thread(writers::Life::kStart, {2}, {.pid = 8, .tid = 12, .name = "main"}),
             writers::sample({3}, 12, 0xABC)});
  CHECK(store.sql("SELECT fields ->> 'InstructionPointer', p.name, t.name, time FROM events e JOIN processes p USING "
                  "(process_id) JOIN threads t USING (tid) WHERE e.name = 'PerfInfo/Sample'; -- the only one") ==
        "0x0000000000000abc|it's.exe|main|2026-01-01T00:00:00.0000003Z");
  CHECK(store.sql("SELECT count(*) FROM threads") == "1");
  CHECK(store.sql("SELECT j.value FROM events e, json_each(e.fields) j WHERE j.key = 'ImageFileName'") == "it's.exe");
  CHECK(store.sql("SELECT count(*) FROM events a JOIN events b ON b.id = a.id") == "3");
}

TEST_CASE("SQL that is not one SELECT is refused, and touches no file") {
  TestStore store;
  store.add({writers::sample({3}, 12, 1)});
  const std::string copy = store.folder() + "/copy.db";
  for (const std::string& sql : std::vector<std::string>{
           "DELETE FROM events", "DELETE FROM processes", "INSERT INTO threads(tid) VALUES(1)", "DROP TABLE modules",
           "CREATE TABLE t(a)", "ATTACH '" + copy + "' AS c", "VACUUM INTO '" + copy + "'", "VACUUM",
           "PRAGMA temp_store = 1", "SELECT * FROM pragma_database_list", "BEGIN", "SELECT 1; SELECT 2",
           "SELECT load_extension('x')", "SELECT * FROM chunk_data", "SELECT \"pdi\" FROM events", "SELECT ?",
           "-- nothing", std::string("SELECT 1\0;x", 11)}) {
    CAPTURE(sql);
    CHECK(error_from([&] { store.sql(sql); }).code() == ErrorCode::kUnreadable);
  }
  CHECK_FALSE(os::exists(copy));
  CHECK(contains(error_from([&] { store.sql("SELECT pdi FROM events"); }).remedy(), "events(id, ts, cpu, pid,"));
  CHECK(contains(error_from([&] { store.sql("SELECT * FROM stack_frames"); }).remedy(), "stack_frames(e.id)"));
}

TEST_CASE("SQL stops at its limits of time, rows, size and memory, and says which") {
  TestStore store;
  add_busy_trace(store);
  const std::string endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) ";
  const auto refusal = [&store](const std::string& sql, const SqlLimits& limits) {
    return error_from([&] { store.sql(sql, "latest", limits); });
  };
  CHECK(store.sql("SELECT hex(zeroblob(100))", "latest", {.result_bytes = 1000}).size() == 200);
  CHECK(refusal("SELECT replace(hex(zeroblob(100)), '0', char(1))", {.result_bytes = 1000}).code() ==
        ErrorCode::kUnreadable);
  CHECK(refusal(endless + "SELECT count(*) FROM n", {.time = 20'000'000}).code() == ErrorCode::kDeadline);
  CHECK(refusal("SELECT count(*) FROM events a, events b", {.time = 20'000'000}).code() == ErrorCode::kDeadline);
  CHECK(contains(refusal(endless + "SELECT i FROM n", {.rows = 1000}).detail(), "1000 rows"));
  CHECK(contains(refusal(endless + "SELECT zeroblob(1000000) FROM n", {}).detail(), "64 MiB"));
  CHECK(contains(refusal("SELECT zeroblob(100000000)", {}).detail(), "a value of more than 16 MiB"));
  CHECK(contains(refusal("SELECT length(hex(zeroblob(5000000)))", {.memory_bytes = 4 << 20}).detail(),
                 "4 MiB of memory"));
  CHECK(store.sql("SELECT length(hex(zeroblob(5000000)))") == "10000000");
}

TEST_CASE("a query's temporary files are bounded, and count only while they are open") {
  TestStore store;
  store.add({writers::sample({1}, 12, 0)});
  const SqlLimits limits{.time = 600 * kNanosPerSecond, .spill_bytes = 16 << 20};
  const auto wide_rows = [](const std::string& count) {
    return "(WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT " + count +
           ") SELECT i, zeroblob(100000) AS wide FROM n)";
  };
  const std::string sort = "SELECT i FROM " + wide_rows("400") + " ORDER BY -i, wide";
  const std::string distinct = "SELECT count(DISTINCT i || hex(wide)) FROM " + wide_rows("400");
  for (const std::string& sql : {sort, distinct}) {
    CHECK(contains(error_from([&] { store.sql(sql, "latest", limits); }).detail(), "16 MiB of temporary files"));
  }
  const std::string each = "SELECT count(DISTINCT key || i || hex(wide)) FROM " + wide_rows("50");
  CHECK(store.sql("SELECT sum((" + each + ")) FROM json_each('[0,0,0,0]')", "latest", limits) == "200");
}

TEST_CASE("the functions whose search is bounded answer as SQLite's own do") {
  TestStore store;
  store.add({writers::sample({1}, 12, 0)});
  CHECK(store.sql("SELECT instr('größe', 'e'), instr(x'0001', x'01'), instr(1234, 3), instr(NULL, 'a') IS NULL, "
                  "replace('aba', 'a', 'xy'), trim('-a-', '-'), ltrim('-a-', '-'), rtrim('-a-', '-'), trim(' a ')") ==
        "5|2|3|1|xybxy|a|a-|-a|a");
  CHECK(store.sql("SELECT 'App' LIKE 'a_%', 'ab' LIKE 'a!_' ESCAPE '!', 'App' GLOB 'a*', 'App' NOT GLOB '[A-C]*', "
                  R"(json_array(json_patch('{"a":1}', '{"b":2}')))") == R"(1|0|0|0|[{"a":1,"b":2}])");
  const auto refusal = [&store](const std::string& sql) { return error_from([&] { store.sql(sql); }).detail(); };
  CHECK(contains(refusal("SELECT 'a' LIKE hex(zeroblob(501))"), "pattern too complex"));
  CHECK(contains(refusal("SELECT replace(hex(zeroblob(5000)), '0', hex(zeroblob(5000)))"), "more than 16 MiB"));
}

TEST_CASE("a table that is joined only with USING has its rows") {
  TestStore store;
  store.add(MadeUpMachine(1, {.processes = 3}).take(200));
  const std::string joined = store.sql("SELECT count(*) FROM events e JOIN threads t ON t.tid = e.tid");
  CHECK(joined != "0");
  CHECK(store.sql("SELECT count(*) FROM events JOIN threads USING (tid)") == joined);
}

TEST_CASE("the sides of an OR, and a RIGHT JOIN, lose no rows of a table that is made on reading") {
  TestStore store;
  store.add(MadeUpMachine(1, {.processes = 3}).take(3000));
  const std::string middle = std::to_string(store->trace("latest").last_ts / 2);
  const std::string samples = store.sql("SELECT count(*) FROM cpu_samples");
  CHECK(samples != "0");
  CHECK(store.sql("SELECT count(*) FROM cpu_samples WHERE ts BETWEEN 0 AND " + middle + " OR (ts > " + middle +
                  " AND ts < 1e15)") == samples);
  CHECK(store.sql("SELECT count(*) FROM (SELECT " + middle + " AS t) RIGHT JOIN cpu_samples ON ts > t") == samples);
}

TEST_CASE("events have the version, task, keyword and activity of their header") {
  TestStore store;
  writers::OwnedEvent event = writers::sample({1}, 12, 0);
  event.type.version = 3;
  event.type.task = 9;
  event.type.keyword = 0x8000'0000'0000'0010;
  event.activity = "11111111-2222-3333-4444-555555555555"_guid;
  store.add({event, writers::sample({2}, 12, 0)});
  CHECK(store.sql("SELECT version, task, keyword, activity FROM events LIMIT 1") ==
        "3|9|0x8000000000000010|11111111-2222-3333-4444-555555555555");
  CHECK(store.sql("SELECT count(activity) FROM events") == "1");
}

}  // namespace etwlens::storage
