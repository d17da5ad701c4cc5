#include <future>
#include <random>
#include <thread>

#include <doctest/doctest.h>

#include "storage/ingest/trace_writer.h"
#include "storage/os/file.h"
#include "tests/support/errors.h"
#include "tests/support/storage/made_up_machine.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::storage {
namespace {

using sqlite::Database;
using testing::contains;
using testing::error_from;
using testing::TestStore;

std::vector<writers::OwnedEvent> some_events(size_t count = 500) {
  return testing::MadeUpMachine(1, {.processes = 4}).take(count);
}

std::string file_of(const TestStore& store, const std::string& trace) {
  return store.folder() + "/traces/" + trace + ".db";
}

void change(const std::string& file, const std::string& sql) {
  Database(file, Database::Access::kReadWrite).execute(sql);
}

ByteBuffer content_of(const std::string& file) {
  return os::read_file(file, UINT32_MAX);
}

constexpr std::string_view kManifest = R"xml(<instrumentationManifest><instrumentation><events>
  <provider name="Made-Up" guid="{11111111-2222-3333-4444-555555555555}">
    <events><event value="7" symbol="Paid" template="t" message="$(string.m)"/></events>
    <templates><template tid="t"><data name="Cents" inType="win:UInt32"/></template></templates>
  </provider></events></instrumentation>
  <localization><resources culture="en-US"><stringTable><string id="m" value="Paid %1 cents"/></stringTable></resources>
  </localization></instrumentationManifest>)xml";

}  // namespace

TEST_CASE("a trace is found by id, by a unique name or as the latest, after a restart too") {
  TestStore store;
  const std::string first = store.add(some_events(), "one");
  store.add(some_events(), "twin");
  const std::string last = store.add(some_events(), "twin");
  store.reopen();
  CHECK(store->trace("one").id == first);
  CHECK(store->trace(last).events == 500);
  CHECK(store->trace("latest").id == last);
  const Error ambiguous = error_from([&] { store->trace("twin"); });
  CHECK(ambiguous.code() == ErrorCode::kConflict);
  CHECK(contains(ambiguous.remedy(), last));
  CHECK(error_from([&] { store->trace("live"); }).code() == ErrorCode::kNotFound);
  for (const std::string name : {"latest", "", "two\nlines", "\xFF"}) {
    CHECK(error_from([&] { store.add({}, name); }).code() == ErrorCode::kInvalidArgument);
  }
}

TEST_CASE("a trace that fails midway leaves nothing behind") {
  TestStore store;
  const auto fail_midway = [](TraceWriter& writer) -> RecordingOutcome {
    for (const Event& event : some_events(9000)) writer.add(event);
    throw Error(ErrorCode::kCancelled, "Stop.", "Nothing.");
  };
  CHECK(error_from([&] { store->add_trace({"half", "etl"}, {}, fail_midway); }).code() == ErrorCode::kCancelled);
  CHECK(store->traces().empty());
  CHECK(os::list_folder(store->scratch_folder()).empty());
  CHECK(os::list_folder(store.folder() + "/traces").empty());
}

TEST_CASE("a start clears unfinished files, finishes deletes, and lists whole files that the catalogue lost") {
  TestStore store;
  const std::string kept = store.add(some_events(), "kept");
  const std::string doomed = store.add(some_events(), "doomed");
  const std::string unfinished = store->scratch_folder() + "/unfinished";
  os::write_file_atomically(unfinished, content_of(file_of(store, kept)));
  store.close();
  change(store.folder() + "/catalog.db", "DELETE FROM traces WHERE name = 'kept'; UPDATE traces SET deleted = 1");
  store.reopen();
  REQUIRE(store->traces().size() == 1);
  CHECK(store->trace("kept").id == kept);
  CHECK_FALSE(os::exists(unfinished));
  CHECK_FALSE(os::exists(file_of(store, doomed)));
}

TEST_CASE("deleting a trace cancels its readers before the file goes") {
  TestStore store;
  const std::string trace = store.add(some_events());
  std::promise<void> reading;
  auto outcome = std::async(std::launch::async, [&] {
    Progress progress;
    TraceReader reader = store->read(trace, progress);
    reading.set_value();
    const Error error = error_from([&] {
      run_sql(reader, "SELECT count(*) FROM events, events b, events c, events d", {.time = 100 * kNanosPerSecond});
    });
    return std::pair(error, os::exists(file_of(store, trace)));
  });
  reading.get_future().wait();
  store->delete_trace(trace);
  const auto [error, file_outlived_reader] = outcome.get();
  CHECK(error.code() == ErrorCode::kCancelled);
  CHECK(contains(error.detail(), "deleted"));
  CHECK(file_outlived_reader);
  CHECK_FALSE(os::exists(file_of(store, trace)));
  CHECK(error_from([&] { store.read(trace); }).code() == ErrorCode::kNotFound);
}

TEST_CASE("a full database is a clear error") {
  const testing::TempFolder folder;
  Database database(folder.file("small.db"), Database::Access::kCreate);
  database.execute("PRAGMA max_page_count = 4; CREATE TABLE t(a)");
  CHECK(error_from([&] { database.execute("INSERT INTO t VALUES(zeroblob(100000))"); }).code() == ErrorCode::kDiskFull);
}

TEST_CASE("files from a newer etwlens are refused and left untouched") {
  TestStore store;
  const std::string newer = store.add(some_events(), "newer");
  store.add(some_events(), "fine");
  store.close();
  change(file_of(store, newer), "PRAGMA user_version = 99");
  const ByteBuffer trace_before = content_of(file_of(store, newer));
  store.reopen();
  CHECK(store->trace("newer").state == TraceState::kUnreadable);
  CHECK(contains(error_from([&] { store.read("newer"); }).detail(), "version 99"));
  CHECK(store.sql("SELECT count(*) FROM events", "fine") == "500");
  CHECK((content_of(file_of(store, newer)) == trace_before));

  store.close();
  const std::string catalog = store.folder() + "/catalog.db";
  change(catalog, "PRAGMA user_version = 99");
  const ByteBuffer catalog_before = content_of(catalog);
  CHECK(contains(error_from([&] { store.reopen(); }).remedy(), "newer etwlens"));
  CHECK((content_of(catalog) == catalog_before));
}

TEST_CASE("a migration applies the remaining steps, all or none") {
  const testing::TempFolder folder;
  Database database(folder.file("format.db"), Database::Access::kCreate);
  const std::vector<std::string_view> steps = {"CREATE TABLE t(a); INSERT INTO t VALUES(1)", "UPDATE t SET a = a + 1",
                                               "NONSENSE"};
  const auto format = [&steps](size_t version) {
    return sqlite::StoredFormat{"test file", 7, std::span(steps).first(version)};
  };
  format(1).migrate(database);
  error_from([&] { format(3).migrate(database); });
  CHECK(database.integer("SELECT a FROM t") == 1);
  format(2).migrate(database);
  format(2).migrate(database);
  CHECK(database.integer("SELECT a FROM t") == 2);
  CHECK(contains(error_from([&] { kTraceFormat.migrate(database); }).detail(), "not an etwlens trace file"));
}

TEST_CASE("derived tables of another version are rebuilt from the records") {
  TestStore store;
  const std::string trace = store.add(some_events(6000));
  const std::string query =
      "SELECT id, ts, process, stack_id, (SELECT group_concat(symbol) FROM stack_frames(e.id)) FROM events e";
  const std::string before = store.sql(query);
  store.close();
  change(file_of(store, trace), "UPDATE derived SET version = 0; DELETE FROM process_records; DELETE FROM stack_links");
  store.reopen();
  const bool same = store.sql(query) == before;
  CHECK(same);
  CHECK(contains(before, "app1+0x"));
}

TEST_CASE("a damaged trace file gives an error or its answer, and costs no other trace") {
  TestStore store;
  const std::string damaged = store.add(some_events(), "damaged");
  store.add(some_events(), "fine");
  const ByteBuffer whole = content_of(file_of(store, damaged));
  std::mt19937 random(4);
  int refusals = 0;
  for (int round = 0; round < 40; ++round) {
    store.close();
    ByteBuffer bytes = whole;
    for (int flip = 0; flip < 1 + round * 4; ++flip) bytes[random() % bytes.size()] = static_cast<uint8_t>(random());
    os::write_file_atomically(file_of(store, damaged), bytes);
    store.reopen();
    try {
      store.sql("SELECT count(fields), count(process), count(symbol) FROM events e LEFT JOIN stack_frames(e.id)",
                "damaged");
    } catch (const Error&) {
      ++refusals;
    }
  }
  CHECK(refusals > 20);
  CHECK(store.sql("SELECT count(*) FROM events", "fine") == "500");
  store->delete_trace("damaged");
  CHECK(store->traces().size() == 1);
}

TEST_CASE("an uploaded manifest names and formats the events of traces that are already stored") {
  TestStore store;
  store.add({writers::manifest_event({1}, "11111111-2222-3333-4444-555555555555"_guid, 7, 0, {42, 0, 0, 0})});
  const std::string query = "SELECT provider_name, fields, message FROM events";
  CHECK(store.sql(query) == R"(NULL|{"raw":"2a000000"}|NULL)");
  const Artifact manifest = store->artifacts().add("made-up.man", as_bytes(kManifest));
  CHECK(store.sql(query) == R"(Made-Up|{"Cents":42}|Paid 42 cents)");
  store.reopen();
  CHECK(store.sql(query) == R"(Made-Up|{"Cents":42}|Paid 42 cents)");
  store->artifacts().remove(manifest.id);
  CHECK(store.sql(query) == R"(NULL|{"raw":"2a000000"}|NULL)");
}

TEST_CASE("an artifact is stored once, must say if it is flat code, and is checked when read") {
  TestStore store;
  ArtifactStore& artifacts = store->artifacts();
  const ByteBuffer code = {0x90, 0xC3};
  CHECK(contains(error_from([&] { artifacts.add("a.bin", code); }).remedy(), "kind=code"));
  const Artifact stored = artifacts.add("../a.bin", code, ArtifactKind::kCode);
  CHECK(artifacts.add("../a.bin", code, ArtifactKind::kCode).id == stored.id);
  CHECK(artifacts.read(artifacts.find("../a.bin")) == code);
  os::write_file_atomically(store.folder() + "/artifacts/" + stored.id, ByteBuffer{0x90, 0x90});
  CHECK(contains(error_from([&] { artifacts.read(stored); }).detail(), "damaged"));
}

}  // namespace etwlens::storage
