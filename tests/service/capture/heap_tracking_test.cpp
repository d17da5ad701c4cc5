#include <random>

#include <doctest/doctest.h>

#include "decoder/writers/heap_writer.h"
#include "service/capture/heap/maintenance.h"
#include "service/capture/heap/scoped_tracking.h"
#include "storage/os/file.h"
#include "storage/os/folder.h"
#include "tests/support/service/fake_probes.h"
#include "tests/support/service/probe_api.h"

namespace etwlens::capture {
namespace {

using testing::contains;
using testing::error_from;
using testing::FakeProcess;
using Keys = testing::FakeRegistry::Keys;

constexpr auto kSnapshots = api::HeapTrackingKind::kSnapshots;
constexpr auto kEvents = api::HeapTrackingKind::kEvents;
constexpr auto kHeapOptions = "FrontEndHeapDebugOptions";
constexpr uint32_t kTrackedPid = 1200;

// A HeapTracking that simply ends is a service that crashed.
struct Machine : testing::FakeProbes {
  Machine() { processes.add(kTrackedPid, {}); }

  HeapOptions options(std::chrono::milliseconds deadline = testing::kAmpleDeadline) const {
    return {folder.path(), deadline, deadline};
  }
  api::TrackedHeap track(HeapTracking& tracking, uint32_t pid = kTrackedPid) const {
    return tracking.track(tracking.find_process(pid), progress);
  }
  bool is_tracking(uint32_t pid = kTrackedPid) { return processes.get(pid).is_tracking; }
  std::string journal() const { return folder.file("heap-journal.json"); }

  testing::TempFolder folder;
  Progress progress;
};

TEST_CASE_FIXTURE(Machine, "tracking by pid is turned on and off with either version of the query") {
  for (const uint32_t build : {17134U, 17763U, 26100U}) {
    machine.build = build;
    HeapTracking tracking(system(), options());
    CHECK(!track(tracking).was_on);
    CHECK(is_tracking());
    CHECK(track(tracking).was_on);
    REQUIRE(tracking.list().size() == 1);
    CHECK(tracking.list()[0].image == "app.exe");
    tracking.untrack(tracking.find_process(kTrackedPid), progress);
    CHECK(!is_tracking());
    CHECK(tracking.list().empty());
  }
}

TEST_CASE_FIXTURE(Machine, "a set call that reports success is not believed") {
  SUBCASE("it does nothing") {
    heap.ignores_changes = true;
  }
  SUBCASE("it is Wine's") {
    machine.wine = true;
  }
  HeapTracking tracking(system(), options());
  CHECK(error_from([&] { track(tracking); }).code() == ErrorCode::kUnsupported);
  CHECK(tracking.list().empty());
}

TEST_CASE_FIXTURE(Machine, "each process that cannot be tracked gets its remedy") {
  processes.add(8, {.name = "old.exe", .is_32_bit = true});
  processes.add(12, {.name = "lsass.exe", .is_protected = true});
  processes.add(16, {.is_forbidden = true});
  processes.add(20, {.has_exited = true});
  HeapTracking tracking(system(), options());
  const auto failure = [&](uint32_t pid) { return error_from([&] { track(tracking, pid); }); };
  CHECK(contains(failure(8).remedy(), "image=old.exe"));
  CHECK(contains(failure(12).detail(), "protected"));
  CHECK(contains(failure(16).remedy(), "elevated"));
  CHECK(failure(20).code() == ErrorCode::kNotFound);
  CHECK(failure(24).code() == ErrorCode::kNotFound);
  CHECK(contains(failure(4).detail(), "System"));
  machine.build = 16299;
  CHECK(contains(failure(kTrackedPid).detail(), "1803"));
  CHECK(error_from([&] { tracking.track_image("app.exe", kSnapshots, false); }).code() == ErrorCode::kUnsupported);
  CHECK(!os::exists(journal()));
}

TEST_CASE_FIXTURE(Machine, "a stop turns off only the tracking that we turned on") {
  processes.add(8, {.is_tracking = true});
  registry.keys["theirs.exe"][kHeapOptions] = 0x10;
  const Keys before = registry.keys;
  {
    ScopedHeapTracking tracking(system(), options());
    track(tracking);
    CHECK(!track(tracking, 8).is_ours);
    CHECK(!tracking.track_image("theirs.exe", kSnapshots, false).is_ours);
    CHECK(contains(error_from([&] { tracking.untrack_image("theirs.exe", kSnapshots); }).remedy(), kHeapOptions));
    tracking.track_image("ours.exe", kSnapshots, false);
  }
  CHECK(!is_tracking());
  CHECK(is_tracking(8));
  CHECK(registry.keys == before);
  CHECK(registry.is_flushed);
  CHECK(!os::exists(journal()));
}

TEST_CASE_FIXTURE(Machine, "registry changes keep the other bits, even those set meanwhile") {
  registry.keys["app.exe"][kHeapOptions] = 0x8;
  HeapTracking tracking(system(), options());
  tracking.track_image(" App.exe ", kSnapshots, false);
  tracking.track_image("app.exe", kEvents, false);
  CHECK(registry.keys == Keys{{"app.exe", {{kHeapOptions, 0x18}, {"TracingFlags", 0x1}}}});
  registry.keys["app.exe"]["TracingFlags"] = 0x3;
  tracking.untrack_image("APP.EXE", kSnapshots);
  tracking.untrack_image("app.exe", kEvents);
  CHECK(registry.keys == Keys{{"app.exe", {{kHeapOptions, 0x8}, {"TracingFlags", 0x2}}}});
}

TEST_CASE_FIXTURE(Machine, "after a crash at any registry write, the next start leaves the registry as it was") {
  struct Crash {};
  std::mt19937 random(3);
  for (int round = 0; round < 40; ++round) {
    registry.keys = {{"a.exe", {{kHeapOptions, random() % 32}}}, {"b.exe", {}}};
    const Keys before = registry.keys;
    int writes_left = round % 10;
    registry.before_write = [&writes_left] {
      if (writes_left-- == 0) throw Crash();
    };
    const auto change_until_crash = [&] {
      for (HeapTracking tracking(system(), options());;) {
        const std::string image = std::string(1, static_cast<char>('a' + random() % 3)) + ".exe";
        const auto kind = random() % 2 == 0 ? kSnapshots : kEvents;
        const api::TrackedHeap tracked = tracking.track_image(image, kind, false);
        if (tracked.is_ours && tracked.was_on) tracking.untrack_image(image, kind);
      }
    };
    CHECK_THROWS_AS(change_until_crash(), Crash);
    const ScopedHeapTracking restarted(system(), options());
    CHECK(registry.keys == before);
  }
}

TEST_CASE_FIXTURE(Machine, "a registry change is in the journal before it is made, and not if it fails") {
  HeapTracking tracking(system(), options());
  registry.before_write = [&] { CHECK(read_heap_journal(folder.path()).images.size() == 1); };
  tracking.track_image("app.exe", kSnapshots, false);
  registry.is_read_only = true;
  CHECK(error_from([&] { tracking.track_image("other.exe", kSnapshots, false); }).code() == ErrorCode::kForbidden);
  registry.keys["text.exe"][kHeapOptions] = std::nullopt;
  CHECK(contains(error_from([&] { tracking.track_image("text.exe", kSnapshots, false); }).detail(), "DWORD"));
  CHECK(read_heap_journal(folder.path()).images.size() == 1);
}

TEST_CASE_FIXTURE(Machine, "after a crash, tracking is turned off in the same process but not in its pid's heir") {
  processes.add(8, {});
  {
    HeapTracking crashed(system(), options());
    track(crashed);
    track(crashed, 8);
  }
  processes.add(8, {.name = "heir.exe", .is_tracking = true});
  const ScopedHeapTracking restarted(system(), options());
  CHECK(!is_tracking());
  CHECK(is_tracking(8));
  CHECK(!os::exists(journal()));
}

TEST_CASE_FIXTURE(Machine, "persistent tracking survives restarts, and uninstall undoes it") {
  ScopedHeapTracking(system(), options()).track_image("boot.exe", kSnapshots, true);
  CHECK(ScopedHeapTracking(system(), options()).list().at(0).persist);
  registry.is_read_only = true;
  CHECK(error_from([&] { undo_all_heap_tracking(system(), folder.path()); }).code() == ErrorCode::kForbidden);
  registry.is_read_only = false;
  CHECK(contains(undo_all_heap_tracking(system(), folder.path()).at(0), "boot.exe"));
  CHECK(registry.keys.empty());
  CHECK(undo_all_heap_tracking(system(), folder.file("missing")).empty());
}

TEST_CASE_FIXTURE(Machine, "only a bare image name reaches the registry") {
  HeapTracking tracking(system(), options());
  for (const std::string& name :
       std::vector<std::string>{"", "app", "..", "app.", R"(C:\app.exe)", R"(a.exe\b.exe)", "../a.exe", "*.exe",
                                std::string("a.exe\0b", 7), std::string(252, 'a') + ".exe"}) {
    CHECK(error_from([&] { tracking.track_image(name, kSnapshots, false); }).code() == ErrorCode::kInvalidArgument);
  }
  CHECK(registry.keys.empty());
  CHECK(tracking.track_image("Mein Büro 2.1.exe", kSnapshots, false).image == "Mein Büro 2.1.exe");
}

TEST_CASE_FIXTURE(Machine, "a journal that cannot be read is kept, and no change is made") {
  for (const std::string_view text :
       {"{", "[]", R"({"version":2})",
        R"({"version":1,"processes":[],"images":[{"image":"a\\b.exe","kind":"events","persist":false,"had_key":false,)"
        R"("had_value":false}]})"}) {
    os::write_file_atomically(journal(), as_bytes(text));
    {
      ScopedHeapTracking tracking(system(), options());
      CHECK(contains(error_from([&] { tracking.track_image("app.exe", kSnapshots, false); }).detail(), "journal"));
      CHECK(error_from([&] { track(tracking); }).code() == ErrorCode::kConflict);
    }
    CHECK(os::file_size(journal()) == text.size());
  }
  CHECK(registry.keys.empty());
  CHECK(!is_tracking());
}

TEST_CASE_FIXTURE(Machine, "a hung process costs one thread, and holds up neither others nor the stop") {
  processes.add(8, {});
  HeapTracking patient(system(), options());
  track(patient, 8);
  track(patient);
  processes.change(8, [](FakeProcess& process) { process.hangs = true; });
  {
    ScopedHeapTracking tracking(system(), options(testing::kShortDeadline));
    for (int tries = 0; tries < 3; ++tries)
      CHECK(error_from([&] { track(tracking, 8); }).code() == ErrorCode::kDeadline);
    testing::eventually([&] { return processes.hung_calls() == 1 && !is_tracking(); });
  }
  CHECK(read_heap_journal(folder.path()).processes.at(0).pid == 8);
  processes.change(8, [](FakeProcess& process) { process.hangs = false; });
  testing::eventually([&] { return !is_tracking(8); });
}

TEST_CASE_FIXTURE(Machine, "calls that hang are bounded in number, and a cancelled one returns") {
  const BoundedCalls calls(system());
  std::promise<void> release;
  const auto hang = [released = release.get_future().share()](const ProbeTables& /*system*/) { released.wait(); };
  progress.cancel();
  const auto failure = [&](uint32_t pid) {
    return error_from([&] { calls.run({.pid = pid}, testing::kAmpleDeadline, progress, hang); }).code();
  };
  for (uint32_t pid = 0; pid < kMaxCallThreads; ++pid) CHECK(failure(pid) == ErrorCode::kCancelled);
  CHECK(failure(kTrackedPid) == ErrorCode::kBusy);
  release.set_value();
}

TEST_CASE_FIXTURE(Machine, "doctor's snapshot holds what a child leaked while it was tracked") {
  const heap::Snapshot snapshot = try_heap_snapshot(system(), kTrackedPid, [&] {
    processes.change(kTrackedPid, [](FakeProcess& child) {
      CHECK(child.is_tracking);
      child.heap_stream = writers::write_heap_stream({{7, {0x1000}}}, {{.blocks = {{0x5000, 48, 7}}}}).bytes;
    });
  });
  CHECK(snapshot.total() == heap::Usage{1, 48});
  CHECK(!is_tracking());
}

}  // namespace
}  // namespace etwlens::capture
