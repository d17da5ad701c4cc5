#include <doctest/doctest.h>

#include "decoder/writers/etl_writer.h"
#include "decoder/writers/heap_writer.h"
#include "decoder/writers/kernel_events.h"
#include "storage/import/import.h"
#include "storage/queries/heap/catalog.h"
#include "tests/support/errors.h"
#include "tests/support/storage/diff_frames.h"
#include "tests/support/temp_folder.h"

namespace etwlens::storage {
namespace {

using testing::contains;
using testing::error_from;
using writers::Life;
using Events = std::vector<writers::OwnedEvent>;

constexpr uint32_t kPid = 8;
constexpr uint64_t kBase = 0x40'0000;

Events operator+(Events first, const Events& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Events program(int64_t time, uint64_t base = kBase, uint32_t pid = kPid) {
  return {process(Life::kStart, {time}, {.pid = pid, .name = "app.exe"}),
          image(Life::kStart, {time}, {.pid = pid, .path = R"(C:\app.exe)", .base = base, .size = 0x1000})};
}

// `count` blocks of 100 bytes, allocated at `frame`.
writers::HeapStream stream_of(size_t count, uint64_t frame = kBase + 0x10, uint16_t version = 1) {
  const std::vector<writers::HeapBlock> blocks(count, {.address = 8, .size = 100, .stack_id = 16});
  return writers::write_heap_stream({{16, {frame}}}, {{.committed = 4096, .blocks = blocks}}, 8, version);
}

Events snapshot(int64_t time, uint32_t instance, const writers::HeapStream& stream, uint32_t pid = kPid) {
  return writers::snapshot_events(stream, {.at = {time}, .pid = pid, .instance = instance});
}

struct Fixture {
  std::vector<SnapshotInfo> add(const ByteBuffer& file) {
    return *heaps.list(import_file(store, MemorySource(file), {.name = "a"}, progress).id, progress);
  }
  std::vector<SnapshotInfo> add(const Events& events) { return add(writers::write_etl(events)); }

  std::shared_ptr<const HeapDiff> diff(const SnapshotInfo& base, const SnapshotInfo& target,
                                       Incomplete incomplete = Incomplete::kRefuse) {
    return heaps.diff(base.id, target.id, incomplete, progress);
  }

  ByteBuffer download(const SnapshotInfo& info, Incomplete incomplete = Incomplete::kRefuse) {
    ByteWriter out;
    heaps.read_stream(
        info.id, incomplete, [&out](Bytes piece) { out.bytes(piece); }, progress);
    return out.take();
  }

  testing::TempFolder folder;
  Store store{folder.path()};
  HeapCatalog& heaps = store.heaps();
  Progress progress;
};

TEST_CASE_FIXTURE(Fixture, "heap snapshots are listed oldest first, and diffed with named frames") {
  const auto taken = add(program(1) + snapshot(20, 2, stream_of(2000)) + snapshot(10, 1, stream_of(3)));
  REQUIRE(taken.size() == 2);
  CHECK(taken[0].process_name == "app.exe");
  CHECK(taken[0].assembly.first.ts == 1000);
  CHECK(taken[1].totals.value_or(SnapshotTotals()).live == heap::Usage{2000, 200'000});
  CHECK(download(taken[1]) == stream_of(2000).bytes);

  const auto change = diff(taken[0], taken[1]);
  CHECK(change->warnings.empty());
  REQUIRE(change->rows.size() == 1);
  CHECK(change->rows[0].delta() == heap::Usage{1997, 199'700});
  CHECK(testing::frames_of_row(*change, 0).at(0).symbol() == "app+0x10");
}

TEST_CASE_FIXTURE(Fixture, "heap listings, diffs and verdicts are remembered until their trace is deleted") {
  const auto taken = add(program(1) + snapshot(10, 1, stream_of(1)) + snapshot(20, 2, stream_of(2)));
  CHECK(heaps.list("a", progress) == heaps.list("latest", progress));
  CHECK(diff(taken[0], taken[1]) == diff(taken[0], taken[1]));
  CHECK(heaps.leaks(taken, Incomplete::kRefuse, progress) == heaps.leaks(taken, Incomplete::kRefuse, progress));
  CHECK(heaps.leaks(taken, Incomplete::kRefuse, progress) != heaps.leaks(taken, Incomplete::kAllow, progress));
  CHECK(HeapCatalog(store).find(taken[1].id, progress).assembly.instance == 2);
  store.delete_trace("a");
  CHECK(error_from([&] { diff(taken[0], taken[1]); }).code() == ErrorCode::kNotFound);
}

TEST_CASE_FIXTURE(Fixture, "snapshots of two runs are matched by module, with a warning") {
  const SnapshotInfo first = add(program(1) + snapshot(10, 1, stream_of(1))).at(0);
  const SnapshotInfo second =
      add(program(1, 2 * kBase, 12) + snapshot(10, 1, stream_of(5, 2 * kBase + 0x10), 12)).at(0);
  CHECK(first.id != second.id);
  const auto change = diff(first, second);
  REQUIRE(change->rows.size() == 1);
  CHECK(change->rows[0].delta().blocks == 4);
  CHECK(contains(change->warnings.at(0), "different processes (app.exe with pid 8, and app.exe with pid 12)"));
}

TEST_CASE_FIXTURE(Fixture, "a reused pid's snapshots belong to different processes") {
  const Events exit = {process(Life::kEnd, {15}, {.pid = kPid, .name = "app.exe"})};
  const auto taken =
      add(program(1) + snapshot(10, 1, stream_of(1)) + exit + program(16) + snapshot(20, 1, stream_of(1)));
  REQUIRE(taken.size() == 2);
  CHECK(contains(diff(taken[0], taken[1])->warnings.at(0), "different processes"));
}

TEST_CASE_FIXTURE(Fixture, "an unloaded module names its frames until another takes its place") {
  const writers::Image plugin{.pid = kPid, .path = "plugin.dll", .base = 0x90'0000, .size = 0x1000};
  const writers::Image other{.pid = kPid, .path = "other.dll", .base = 0x90'0000, .size = 0x2000};
  const Events loads = {image(Life::kStart, {2}, plugin), image(Life::kEnd, {15}, plugin),
                        image(Life::kStart, {25}, other)};
  const auto taken = add(program(1) + loads + snapshot(10, 1, stream_of(1, 0x90'0010)) +
                         snapshot(20, 2, stream_of(2, 0x90'0010)) + snapshot(30, 3, stream_of(3, 0x90'0010)));
  const auto unloaded = diff(taken.at(0), taken.at(1));
  REQUIRE(unloaded->rows.size() == 1);
  CHECK(testing::frames_of_row(*unloaded, 0).at(0).module == "plugin.dll");
  const auto replaced = diff(taken.at(1), taken.at(2));
  REQUIRE(replaced->rows.size() == 2);
  CHECK(testing::frames_of_row(*replaced, 0).at(0).module == "other.dll");
  CHECK(testing::frames_of_row(*replaced, 1).at(0).module == "plugin.dll");
}

TEST_CASE_FIXTURE(Fixture, "an incomplete snapshot is used only if that is allowed") {
  Events lossy = snapshot(20, 2, stream_of(2000));
  lossy.erase(lossy.begin() + 3);
  const auto taken = add(program(1) + snapshot(10, 1, stream_of(2)) + lossy);
  CHECK_FALSE(taken.at(1).is_complete());
  CHECK(error_from([&] { diff(taken[0], taken[1]); }).code() == ErrorCode::kConflict);
  CHECK(error_from([&] { download(taken[1]); }).code() == ErrorCode::kConflict);
  const auto change = diff(taken[0], taken[1], Incomplete::kAllow);
  CHECK(change->rows.at(0).target.blocks == 681);
  CHECK(contains(change->warnings.at(0), "The target is incomplete"));
  CHECK(error_from([&] { diff(taken[0], taken[1]); }).code() == ErrorCode::kConflict);
}

TEST_CASE_FIXTURE(Fixture, "a raw stream of an unknown version is kept, and refused by name") {
  const ByteBuffer stream = stream_of(3, kBase, 7).bytes;
  const SnapshotInfo info = add(stream).at(0);
  CHECK(contains(info.problem, "table version 7"));
  CHECK_FALSE(info.totals);
  CHECK(download(info) == stream);
  CHECK(contains(error_from([&] { diff(info, info); }).detail(), "table version 7"));
}

TEST_CASE_FIXTURE(Fixture, "a raw stream is diffed against a recorded snapshot by address") {
  const auto change = diff(add(stream_of(1).bytes).at(0), add(program(1) + snapshot(10, 1, stream_of(4))).at(0));
  REQUIRE(change->rows.size() == 1);
  CHECK(change->rows[0].delta().blocks == 3);
  CHECK(contains(change->warnings.at(0), "by address"));
}

}  // namespace
}  // namespace etwlens::storage
