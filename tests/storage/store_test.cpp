#include <algorithm>
#include <functional>
#include <future>
#include <random>
#include <thread>

#include <doctest/doctest.h>

#include "decoder/writers/pdb_writer.h"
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

TEST_CASE("a lost catalogue costs no artifact") {
  TestStore store;
  const ByteBuffer code = {0x90, 0xC3};
  const Artifact flat = store->artifacts().add("a.bin", code, ArtifactKind::kCode);
  const Artifact pdb = store->artifacts().add("a.pdb", writers::write_pdb({.age = 3}));
  store.close();
  os::try_remove(store.folder() + "/catalog.db");
  for (int start = 0; start < 2; ++start) {
    store.reopen();
    CHECK(store->artifacts().list().size() == 2);
    CHECK(store->artifacts().read(store->artifacts().find(flat.id)) == code);
    CHECK(store->artifacts().find_pdb(pdb.key).value_or(Artifact()).id == pdb.id);
  }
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

TEST_CASE("a flipped bit anywhere in a trace file gives an error or the right answer, and costs no other trace") {
  TestStore store;
  const std::string damaged = store.add(some_events(200), "damaged");
  store.add(some_events(), "fine");
  const auto answer = [&store] {
    return store.sql("SELECT * FROM events e LEFT JOIN stack_frames(e.id)", "damaged") +
           store.sql("SELECT * FROM processes LEFT JOIN threads USING (process_id)", "damaged");
  };
  const std::string right = answer();
  const ByteBuffer whole = content_of(file_of(store, damaged));
  constexpr size_t kPageSize = 8192;
  std::mt19937 random(4);
  int refusals = 0;
  for (size_t page_end = kPageSize; page_end <= whole.size(); page_end += kPageSize) {
    store.close();
    ByteBuffer bytes = whole;
    bytes[page_end - 1 - random() % 200] ^= static_cast<uint8_t>(1 << random() % 8);  // rows fill a page from its end
    os::write_file_atomically(file_of(store, damaged), bytes);
    store.reopen();
    try {
      const bool is_right = answer() == right;
      CHECK(is_right);
    } catch (const Error& error) {
      CHECK(contains(error.detail(), "damaged"));
      ++refusals;
    }
  }
  CHECK(refusals > 10);
  CHECK(store.sql("SELECT count(*) FROM events", "fine") == "500");
  store->delete_trace("damaged");
  CHECK(store->traces().size() == 1);
}

TEST_CASE("a page that is changed, blank, misplaced or cut short is damage") {
  const testing::TempFolder folder;
  const std::string path = folder.file("pages.db");
  Database(path, Database::Access::kCreate)
      .execute("PRAGMA page_size = 512; CREATE TABLE t(a); INSERT INTO t VALUES(printf('%.2000c', 'x'))");
  const ByteBuffer whole = content_of(path);
  const auto read_after = [&](const std::function<void(ByteBuffer&)>& damage) {
    ByteBuffer bytes = whole;
    damage(bytes);
    os::write_file_atomically(path, bytes);
    return Database(path, Database::Access::kReadOnly).integer("SELECT length(CAST(a || '' AS BLOB)) FROM t");
  };
  CHECK(read_after([](ByteBuffer&) {}) == 2000);
  const std::vector<std::function<void(ByteBuffer&)>> damages = {
      [](ByteBuffer& bytes) { bytes[bytes.size() - 500] ^= 1; },
      [](ByteBuffer& bytes) { std::fill(bytes.end() - 512, bytes.end(), 0); },
      [](ByteBuffer& bytes) { std::copy(bytes.end() - 1024, bytes.end() - 512, bytes.end() - 512); },
      [](ByteBuffer& bytes) { bytes.resize(bytes.size() - 500); }};
  for (const auto& damage : damages)
    CHECK(contains(error_from([&] { read_after(damage); }).detail(), "pages.db is damaged"));
}

TEST_CASE("a newer file's write-ahead log is left as it is, wherever the version stands") {
  const testing::TempFolder folder;
  const std::vector<std::string_view> steps = {"CREATE TABLE t(a)", "CREATE TABLE u(a)"};
  const sqlite::StoredFormat older{"test file", 7, std::span(steps).first(1)};
  Database running(folder.file("running.db"), Database::Access::kCreate);
  older.migrate(running);
  running.execute("PRAGMA journal_mode = WAL");
  sqlite::StoredFormat{"test file", 7, steps}.migrate(running);
  for (const bool is_checkpointed : {false, true}) {
    if (is_checkpointed) running.execute("PRAGMA wal_checkpoint; INSERT INTO u VALUES(1)");
    const std::string crashed = folder.file(is_checkpointed ? "in-file.db" : "in-log.db");
    for (const char* const suffix : {"", "-wal"}) {
      os::write_file_atomically(crashed + suffix, content_of(folder.file("running.db") + suffix));
    }
    const Error refusal = error_from([&] {
      Database database(crashed, Database::Access::kReadWrite);
      older.migrate(database);
    });
    CHECK(contains(refusal.detail(), "version 2"));
    for (const char* const suffix : {"", "-wal"}) {
      CHECK((content_of(crashed + suffix) == content_of(folder.file("running.db") + suffix)));
    }
  }
}

TEST_CASE("derived tables of a later version are used as they are") {
  TestStore store;
  const std::string file = file_of(store, store.add(some_events()));
  store.close();
  change(file, "UPDATE derived SET version = version + 1");
  const ByteBuffer before = content_of(file);
  store.reopen();
  CHECK(store.sql("SELECT count(*) FROM events") == "500");
  CHECK((content_of(file) == before));
}

TEST_CASE("a trace file's schema cannot run a view") {
  TestStore store;
  const std::string file = file_of(store, store.add({}));
  store.close();
  change(file, "DROP TABLE warnings; CREATE VIEW warnings AS SELECT 1 AS id, 'from a view' AS text");
  store.reopen();
  CHECK(store->trace("test").state == TraceState::kUnreadable);
}

TEST_CASE("a rule's trace is never the latest, even when its file is empty") {
  TestStore store;
  const std::string by_hand = store.add({});
  const TraceInfo ruled = store->add_trace({.name = "ruled", .kind = "dump", .is_by_hand = false}, {},
                                           [](TraceWriter&) { return RecordingOutcome(); });
  store.reopen();
  CHECK(store->trace("latest").id == by_hand);
  os::write_file_atomically(file_of(store, ruled.id), {});
  store.reopen();
  CHECK(store->trace("ruled").state == TraceState::kUnreadable);
  CHECK(os::file_size(file_of(store, ruled.id)) == 0);
  CHECK(store->trace("latest").id == by_hand);
}

TEST_CASE("a start finishes the removal of an artifact, and lists one that an older catalogue lacks") {
  TestStore store;
  store.add({});
  const std::string folder = store.folder() + "/artifacts/";
  const Artifact unlisted = store->artifacts().add("made-up.man", as_bytes(kManifest));
  const Artifact removed = store->artifacts().add("a.bin", ByteBuffer{0xC3}, ArtifactKind::kCode);
  store.close();
  change(store.folder() + "/catalog.db", "DELETE FROM artifacts WHERE name = 'made-up.man'");
  os::rename_durably(folder + removed.id, folder + removed.id + ".removed");
  for (const char* const name : {"upload.tmp", "notes"}) os::write_file_atomically(folder + name, {});
  for (int start = 0; start < 2; ++start) {
    store.reopen();
    CHECK(os::list_folder(folder) == std::vector<std::string>{unlisted.id, "notes"});
    CHECK(store->artifacts().list().size() == 1);
    CHECK(store->artifacts().find(unlisted.id).kind == ArtifactKind::kManifest);
  }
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
