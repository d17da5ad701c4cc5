#include "storage/queries/heap/naming.h"

#include <doctest/doctest.h>

#include "decoder/heap/groups.h"
#include "decoder/writers/kernel_events.h"
#include "storage/queries/heap/snapshots.h"
#include "storage/queries/symbols/artifact_frame.h"
#include "storage/queries/symbols/modules.h"
#include "storage/symbols/symbolizer.h"
#include "tests/support/errors.h"
#include "tests/support/storage/made_up_build.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::storage {
namespace {

constexpr uint64_t kAppBase = testing::MadeUpBuild::kBase;

// A process with one sample, whose stack is in the made-up build.
struct SampledApp {
  void record(bool is_merged) {
    using writers::Life;
    writers::Image image{8, R"(C:\app.exe)", kAppBase, app.module.size};
    std::vector<writers::OwnedEvent> events = {
        writers::process(Life::kRundownStart, {1}, {8, "app.exe"}), writers::thread(Life::kRundownStart, {1}, {8, 12}),
        writers::image(Life::kRundownStart, {2}, image), writers::sample({5}, 12, kAppBase + 0x1010),
        writers::stack_walk({6}, {5, 8, 12}, frames)};
    image.time_stamp = app.time_stamp;
    if (is_merged) events.push_back(writers::image_id({2}, image));
    if (is_merged) events.push_back(writers::image_pdb({2}, image, {"app.pdb", app.guid}));
    store.add(events);
  }

  ModuleSymbolState state() {
    TraceReader reader = store.read();
    return module_symbol_states(reader, {}).at(0);
  }

  testing::TestStore store;
  testing::MadeUpBuild app;
  std::vector<uint64_t> frames = {kAppBase + 0x1010, kAppBase + 0x1020, kAppBase + 0x1025};
};

TEST_CASE_FIXTURE(SampledApp, "an uploaded PDB names earlier stacks, and a return address counts as its call") {
  record(true);
  const std::string sql = "SELECT symbol, function, file, line, inlined FROM events e, stack_frames(e.id)";
  CHECK(store.sql(sql + " LIMIT 1") == "app+0x1010|NULL|NULL|NULL|NULL");
  store->artifacts().add("renamed.pdb", app.pdb);
  CHECK(
      store.sql(sql) ==
      "app!parse+0x10|parse|app.cpp|11|peek; app!parse+0x20|parse|app.cpp|11|NULL; app!main+0x5|main|app.cpp|20|NULL");
  CHECK(state().names() == NameSource::kPdb);
  store->artifacts().remove("renamed.pdb");
  CHECK(state().names() == NameSource::kNone);
}

TEST_CASE("the first frame in user mode is no return address") {
  const std::vector<uint64_t> stack = {0xFFFFF80000001000, 0xFFFFF80000002000, kAppBase, kAppBase};
  for (size_t index = 0; index < stack.size(); ++index) {
    CHECK(kind_in_stack(stack, index) == (index % 2 == 0 ? AddressKind::kInstruction : AddressKind::kReturn));
  }
}

TEST_CASE_FIXTURE(SampledApp, "an unmerged trace gets no names, and is told to merge") {
  record(false);
  store->artifacts().add("app.pdb", app.pdb);
  store->artifacts().add("app.exe", app.image);
  CHECK(store.sql("SELECT count(function) FROM events e, stack_frames(e.id)") == "0");
  CHECK(state().pdb.state == SymbolFileStatus::State::kNoKey);
  CHECK(testing::contains(state().image.remedy, "wpr -merge"));
}

TEST_CASE_FIXTURE(SampledApp, "an uploaded PDB of another build is refused by its key") {
  record(true);
  const Artifact other = store->artifacts().add("app.pdb", testing::MadeUpBuild(2).pdb);
  CHECK(state().pdb.state == SymbolFileStatus::State::kRefused);
  CHECK(testing::contains(state().pdb.detail, other.key));
}

TEST_CASE_FIXTURE(SampledApp, "a PDB is stored once, must be whole, and names an address in itself and its image") {
  const Artifact pdb = store->artifacts().add("app.pdb", app.pdb);
  CHECK(pdb.key == app.module.pdb_key);
  CHECK(store->artifacts().add("app.pdb", app.pdb).id == pdb.id);
  const auto add_half = [&] { store->artifacts().add("half.pdb", Bytes(app.pdb).first(600)); };
  CHECK(testing::error_from(add_half).code() == ErrorCode::kUnreadable);
  store.reopen();
  for (const Artifact& artifact : {pdb, store->artifacts().add("app.exe", app.image)}) {
    CHECK(frame_in_artifact(store.store(), artifact, 0x1020, store.progress()).symbol() == "app!main");
  }
}

TEST_CASE_FIXTURE(SampledApp, "heap rows are headed, grouped and suppressed by the names in a PDB") {
  record(true);
  const TraceReader reader = store.read();
  heap::Snapshot snapshot;
  snapshot.modules = modules_at(reader.index().modules, reader.index().processes.at(8, 500)->id, 500);
  heap::Report report{.snapshots = {&snapshot}};
  for (const uint64_t rva : {0x1004U, 0x1012U}) {
    report.rows.push_back({.series = {{1, 100}}, .stack = snapshot.stacks.add(std::array{kAppBase + rva})});
  }
  store->artifacts().add("app.pdb", testing::MadeUpBuild(2).pdb);
  name_heap_frames(report, store->symbols(), store.progress());
  CHECK(testing::contains(report.warnings.at(0), "another build"));

  store->artifacts().add("app.pdb", app.pdb);
  name_heap_frames(report, store->symbols(), store.progress());
  CHECK(heap::group_of(report, report.rows[0]).name == "app!parse+0x4");
  const std::vector<heap::Group> groups = heap::group_rows(report, heap::Grouping::kFunction, store.progress());
  CHECK(groups.size() == 1);
  CHECK(groups.at(0).name == "app!parse");
  heap::suppress(report, std::array{std::string("app!peek")}, store.progress());
  CHECK(report.rows.size() == 2);
  CHECK(report.rows.back().kind == heap::RowKind::kSuppressed);
}

}  // namespace
}  // namespace etwlens::storage
