#include "api/heap_hunt.h"

#include <doctest/doctest.h>

#include "api/routes/probes.h"
#include "decoder/writers/heap_writer.h"
#include "service/capture/heap/heap_probe.h"
#include "service/capture/heap/scoped_tracking.h"
#include "storage/live/recorder.h"
#include "tests/support/service/fake_probes.h"
#include "tests/support/service/probe_api.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::capture {
namespace {

using api::Json;
using testing::contains;
using testing::error_from;

constexpr uint32_t kHuntedPid = 1200;

// app.exe leaks ten blocks from one snapshot to the next.
struct LeakingProcess {
  LeakingProcess() {
    windows.processes.add(kHuntedPid, {});
    api::add_heap_hunt_routes(http.routes(), store.store(), probe);
  }

  void log_snapshot(uint32_t pid) {
    const uint32_t number = ++taken;
    writers::HeapContent content{.handle = 0x10000};
    for (uint64_t index = 0; index < uint64_t{10} * number; ++index) content.blocks.push_back({index * 64, 48, 7});
    const writers::HeapStream stream = writers::write_heap_stream({{7, {0x401000}}}, {content});
    for (const auto& event : writers::snapshot_events(stream, {.at = {number}, .pid = pid, .instance = number})) {
      recorder.add(event);
    }
    recorder.commit(FileTime::now());
    after_snapshot();
  }

  api::HuntOutcome hunt(const std::string& trace = "live") {
    return api::take_hunt_snapshots(probe, {trace, kHuntedPid, 1, 5}, progress);
  }
  bool is_tracking() { return windows.processes.get(kHuntedPid).is_tracking; }

  testing::FakeProbes windows;
  testing::TestStore store;
  storage::Recorder recorder{store.store(),
                             {"always-on", "recent", "live", false, true, {.min_free_bytes = 0}},
                             RecordingInfo{.start = FileTime::now()}};
  std::atomic<uint32_t> taken = 0;
  std::function<void()> after_snapshot = [] {};
  Progress progress;
  ScopedHeapTracking tracking{windows.system(), {store.folder()}};
  HeapProbe probe{windows.system(),
                  store.store(),
                  tracking,
                  {.trigger = [this](const std::string& /*trace*/, uint32_t pid) { log_snapshot(pid); }}};
  testing::ProbeApi http;
};

TEST_CASE_FIXTURE(LeakingProcess, "a hunt names the leak in one call and leaves tracking off") {
  const Json reply = http.post("/heap/hunts", R"({"pid": 1200, "interval": "1s", "count": 3})");
  CHECK(reply["ended_early"].is_null());
  CHECK(reply["snapshots"].size() == 3);
  CHECK(reply["items"][0]["verdict"] == "leaking");
  CHECK(reply["items"][0]["leaked_bytes"] == 20 * 48);
  CHECK(!is_tracking());
}

TEST_CASE_FIXTURE(LeakingProcess, "a hunt is a job with progress, and cancelling it turns tracking off") {
  const Json job = http.json({"POST", "/api/v1/heap/hunts?pid=1200&interval=1h", "", {{"Prefer", "respond-async"}}});
  const std::string route = "/jobs/" + job["id"].get<std::string>();
  testing::eventually([&] { return http.get(route)["progress"] > 0; });
  CHECK(is_tracking());
  CHECK(http.refuses("POST", "/heap/hunts?pid=1200", 409, "running already"));
  http.status("DELETE", route);
  testing::eventually([&] { return !is_tracking(); });
  CHECK(probe.schedules().at(0).state == api::SnapshotSchedule::State::kCancelled);
}

TEST_CASE_FIXTURE(LeakingProcess, "a hunt leaves on the tracking that was on before it") {
  SUBCASE("by etwlens") {
    probe.track_process(kHuntedPid, progress);
  }
  SUBCASE("by another tool") {
    windows.processes.add(kHuntedPid, {.is_tracking = true});
  }
  CHECK(hunt().snapshots.size() == 5);
  CHECK(is_tracking());
}

TEST_CASE_FIXTURE(LeakingProcess, "a hunt that fails turns tracking off") {
  CHECK(error_from([&] { hunt("no-such-trace"); }).code() == ErrorCode::kNotFound);
  CHECK(!is_tracking());
  CHECK(http.refuses("POST", "/heap/hunts?pid=8", 404, "tasklist"));
  CHECK(http.refuses("POST", "/heap/hunts?pid=1200&interval=1ms", 400, "interval"));
}

TEST_CASE_FIXTURE(LeakingProcess, "a hunt says that the process exited") {
  after_snapshot = [this] { windows.processes.end(kHuntedPid); };
  CHECK(contains(error_from([&] { hunt(); }).detail(), "has exited"));
}

TEST_CASE_FIXTURE(LeakingProcess, "a hunt keeps its snapshots when the pid is reused, and leaves the heir alone") {
  after_snapshot = [this] {
    if (taken == 3) windows.processes.add(kHuntedPid, {.name = "heir.exe", .is_tracking = true});
  };
  const api::HuntOutcome outcome = hunt();
  CHECK(outcome.snapshots.size() == 3);
  CHECK((outcome.ended_early && contains(outcome.ended_early->detail(), "now belongs to heir.exe")));
  CHECK(is_tracking());
}

}  // namespace
}  // namespace etwlens::capture
