#include "service/capture/heap/heap_probe.h"

#include <doctest/doctest.h>

#include "api/routes/probes.h"
#include "api/routes/resources.h"
#include "api/routes/sessions.h"
#include "decoder/writers/heap_writer.h"
#include "service/capture/heap/scoped_tracking.h"
#include "service/capture/sessions.h"
#include "storage/live/recorder.h"
#include "tests/support/service/fake_probes.h"
#include "tests/support/service/fake_windows.h"
#include "tests/support/service/probe_api.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::capture {
namespace {

using api::Json;
using testing::contains;
using testing::FakeProcess;

constexpr uint32_t kPid = 1200;
const std::string kSnapshotsRoute = "/traces/live/heap/snapshots?pid=1200";

writers::HeapStream stream_of(uint64_t blocks) {
  writers::HeapContent content{.handle = 0x10000};
  for (uint64_t index = 0; index < blocks; ++index) content.blocks.push_back({0x20000 + index * 64, 48, 7});
  return writers::write_heap_stream({{7, {0x401000, 0x402000}}}, {content});
}

// A recording trace, into which app.exe logs a snapshot when it is triggered.
struct Recording {
  enum class Provider : uint8_t { kWorks, kLosesAChunk, kSilent, kAbsent };

  Recording() {
    windows.processes.add(kPid, {.is_tracking = true});
    allocate(3000);
    api::add_resource_routes(http.routes(), store.store());
    api::add_heap_control_routes(http.routes(), store.store(), probe);
  }

  void allocate(uint64_t blocks) {
    stream = stream_of(blocks);
    windows.processes.change(kPid, [&](FakeProcess& process) { process.heap_stream = stream.bytes; });
  }

  void trigger(uint32_t pid) {
    if (provider == Provider::kAbsent) throw Error(ErrorCode::kConflict, "Not recorded.", "Record it.");
    if (provider == Provider::kSilent) return;
    std::vector<writers::OwnedEvent> events = writers::snapshot_events(stream, {.pid = pid, .instance = ++instance});
    if (provider == Provider::kLosesAChunk) events.erase(events.begin() + 3);
    add(std::vector<Event>(events.begin(), events.end()));
  }

  void add(std::span<const Event> events) {
    const std::lock_guard lock(mutex);
    ++raw_time;
    for (Event event : events) {
      event.raw_time = raw_time;
      recorder->add(event);
    }
    recorder->commit(FileTime::now());
  }

  Json ended(const Json& schedule) {
    const std::string route = "/heap/schedules/" + schedule["id"].get<std::string>();
    testing::eventually([&] { return http.get(route)["state"] != "running"; });
    return http.get(route);
  }

  testing::FakeProbes windows;
  testing::TestStore store;
  std::mutex mutex;
  std::optional<storage::Recorder> recorder{
      std::in_place, store.store(),
      storage::RecorderOptions{"always-on", "recent", "live", false, true, {.min_free_bytes = 0}},
      RecordingInfo{.start = FileTime::now()}};
  Provider provider = Provider::kWorks;
  writers::HeapStream stream;
  uint32_t instance = 0;
  int64_t raw_time = 0;
  ScopedHeapTracking tracking{windows.system(), {store.folder()}};
  HeapProbe probe{windows.system(),
                  store.store(),
                  tracking,
                  {[this](const std::string& /*trace*/, uint32_t pid) { trigger(pid); },
                   [this](const std::string& /*trace*/, std::span<const Event> events) { add(events); },
                   std::chrono::milliseconds(100)}};
  testing::ProbeApi http;
};

TEST_CASE_FIXTURE(Recording, "the routes turn heap tracking on, list it and turn it off") {
  windows.processes.add(8, {.name = "child.exe"});
  CHECK(http.post("/heap/tracking", R"({"pid": 8})")["was_on"] == false);
  CHECK(http.status("POST", "/heap/tracking?image=boot.exe&kind=events&persist=true") == 201);
  CHECK(http.get("/heap/tracking")["items"] ==
        Json::parse(R"([{"pid": 8, "image": "child.exe", "kind": "snapshots", "persist": false},
                        {"pid": null, "image": "boot.exe", "kind": "events", "persist": true}])"));
  CHECK(http.refuses("DELETE", "/heap/tracking?image=boot.exe", 404, "kind"));
  CHECK(http.status("DELETE", "/heap/tracking?image=boot.exe&kind=events") == 204);
  CHECK(http.status("DELETE", "/heap/tracking?pid=8") == 204);
  CHECK(http.get("/heap/tracking")["items"].empty());
  for (const std::string query : {"", "?pid=8&image=a.exe", "?pid=8&persist=true", "?pid=8&kind=events", "?image=a"}) {
    CHECK(http.refuses("POST", "/heap/tracking" + query, 400, ""));
  }
}

TEST_CASE_FIXTURE(Recording, "snapshots through the provider and by the query can be diffed") {
  const Json first = http.post(kSnapshotsRoute);
  CHECK(first["via"] == "provider");
  CHECK(first["blocks"] == 3000);

  SUBCASE("the session lacks the provider") {
    provider = Provider::kAbsent;
  }
  SUBCASE("the provider stays silent") {
    provider = Provider::kSilent;
  }
  SUBCASE("a chunk is lost") {
    provider = Provider::kLosesAChunk;
  }
  SUBCASE("Windows has the first version of the query") {
    provider = Provider::kAbsent;
    windows.machine.build = 17134;
  }
  allocate(3400);
  const Json second = http.post(kSnapshotsRoute);
  CHECK(second["via"] == "query");
  CHECK(second["complete"] == true);
  const Json diff =
      http.get("/heap/diff?base=" + first["id"].get<std::string>() + "&target=" + second["id"].get<std::string>());
  CHECK(diff["bytes_delta"] == 400 * 48);
  CHECK(diff["items"][0]["frames"][0]["address"] == "0x401000");
}

TEST_CASE_FIXTURE(Recording, "snapshots that are asked for at once are each their own") {
  std::vector<std::shared_ptr<testing::FakeExchange>> calls(4);
  for (auto& call : calls) call = http.begin({"POST", "/api/v1" + kSnapshotsRoute});
  std::set<std::string> ids;
  for (const auto& call : calls) ids.insert(Json::parse(call->response().body).at("id").get<std::string>());
  CHECK(ids.size() == 4);
}

TEST_CASE_FIXTURE(Recording, "a 32-bit process gives snapshots only through the provider") {
  windows.processes.change(kPid, [](FakeProcess& process) { process.is_32_bit = true; });
  CHECK(http.post(kSnapshotsRoute)["complete"] == true);
  provider = Provider::kLosesAChunk;
  CHECK(http.post(kSnapshotsRoute)["complete"] == false);
  provider = Provider::kSilent;
  CHECK(http.refuses("POST", kSnapshotsRoute, 409, "image=app.exe"));
}

TEST_CASE_FIXTURE(Recording, "a snapshot needs a recording trace and a tracked process") {
  const std::string imported = store.add(writers::snapshot_events(stream, {}));
  CHECK(http.refuses("POST", "/traces/" + imported + "/heap/snapshots?pid=1200", 409, "not recording"));
  CHECK(http.refuses("POST", "/traces/none/heap/snapshots?pid=1200", 404, ""));
  CHECK(http.refuses("POST", "/traces/live/heap/snapshots?pid=8", 404, "tasklist"));
  windows.processes.change(kPid, [](FakeProcess& process) { process.is_tracking = false; });
  CHECK(http.refuses("POST", kSnapshotsRoute, 409, "heap/tracking?pid=1200"));
  CHECK(http.refuses("POST", "/traces/live/heap/schedules?pid=1200&interval=1s&count=2", 409, "is off"));
}

TEST_CASE_FIXTURE(Recording, "a schedule takes its count of snapshots") {
  Progress progress;
  const Json schedule = ended({{"id", probe.schedule("live", kPid, 1'000'000, 3, progress).id}});
  CHECK(schedule["state"] == "done");
  const Json stored = http.get("/traces/live/heap/snapshots")["items"];
  CHECK(schedule["snapshots"] == Json::array({stored.at(0)["id"], stored.at(1)["id"], stored.at(2)["id"]}));
}

TEST_CASE_FIXTURE(Recording, "a schedule ends early, and says why") {
  const Json schedule = http.post("/traces/live/heap/schedules", R"({"pid": 1200, "interval": "1h", "count": 5})");
  const std::string route = "/heap/schedules/" + schedule["id"].get<std::string>();
  testing::eventually([&] { return http.get(route)["snapshots"].size() == 1; });
  SUBCASE("the process exits") {
    windows.processes.end(kPid);
    CHECK(ended(schedule)["reason"] == "The process app.exe (pid 1200) has exited.");
  }
  SUBCASE("its pid is reused") {
    windows.processes.add(kPid, {.name = "heir.exe", .is_tracking = true});
    CHECK(contains(ended(schedule)["reason"].get<std::string>(), "now belongs to heir.exe"));
  }
  SUBCASE("it is cancelled") {
    CHECK(http.json({"DELETE", "/api/v1" + route})["id"] == schedule["id"]);
    CHECK(http.get("/heap/schedules")["items"][0]["state"] == "cancelled");
  }
  CHECK(http.get(route)["snapshots"].size() == 1);
}

TEST_CASE_FIXTURE(Recording, "a schedule whose reader the trace cancels does not stay running") {
  const std::shared_ptr<storage::Trace> trace = store->traces_of_session("always-on").at(0);
  Progress progress;
  const std::string id = probe.schedule("live", kPid, 1'000'000, 10'000, progress).id;
  testing::eventually([&] {
    trace->cancel_readers("It was in the way.");
    return probe.find_schedule(id).state != api::SnapshotSchedule::State::kRunning;
  });
  CHECK(probe.find_schedule(id).failure.value().detail() == "It was in the way.");
}

TEST_CASE_FIXTURE(Recording, "schedules are limited in rate and number") {
  const std::string route = "/traces/live/heap/schedules?pid=1200&count=2&interval=";
  CHECK(http.refuses("POST", route + "10ms", 400, "1s"));
  allocate(1);
  for (size_t count = 0; count < kMaxRunningSchedules; ++count) http.post(route + "1h");
  CHECK(http.refuses("POST", route + "1h", 413, "Cancel one"));
}

TEST_CASE("a session tracks its processes while it runs, and stores their snapshots") {
  testing::FakeWindows etw;
  testing::FakeProbes windows;
  const writers::HeapStream stream = stream_of(3000);
  windows.processes.add(kPid, {.heap_stream = stream.bytes});
  windows.processes.add(8, {});
  etw.etw.provider_states = writers::snapshot_events(stream, {.at = {etw.machine.counter()}, .pid = kPid, .tid = 100});
  testing::TestStore store;
  ScopedHeapTracking tracking(windows.system(), {store.folder()});
  Sessions sessions(store.store(), {with_heap_tracking(etw_capture(etw.system(), store.store()), tracking), 0});
  HeapProbe probe(windows.system(), store.store(), tracking, live_traces_of(sessions));
  testing::ProbeApi http;
  api::add_session_routes(http.routes(), sessions);
  api::add_heap_control_routes(http.routes(), store.store(), probe);
  const auto snapshot_in = [&http](const Json& session) {
    return http.post("/traces/" + session["trace"].get<std::string>() + "/heap/snapshots?pid=1200");
  };

  CHECK(http.refuses("POST", "/sessions?profile=heap&heap.pids=8,12", 404, "pid 12"));
  CHECK(!windows.processes.get(8).is_tracking);
  const Json session = http.post("/sessions?profile=heap&heap.pids=1200");
  const Json logged = snapshot_in(session);
  CHECK(logged["via"] == "provider");
  CHECK(logged["blocks"] == 3000);
  const Json queried = snapshot_in(http.post("/sessions?sources=loader"));
  CHECK(queried["via"] == "query");
  CHECK(queried["blocks"] == 3000);
  CHECK(http.status("DELETE", "/sessions/" + session["id"].get<std::string>()) / 100 == 2);
  CHECK(!windows.processes.get(kPid).is_tracking);
}

TEST_CASE("without Windows the heap routes answer 501") {
  testing::TestStore store;
  ScopedHeapTracking tracking(nullptr, {store.folder()});
  HeapProbe probe(nullptr, store.store(), tracking, {});
  testing::ProbeApi http;
  api::add_heap_control_routes(http.routes(), store.store(), probe);
  for (const std::string method : {"POST", "DELETE"}) {
    for (const std::string query : {"pid=8", "image=a.exe"}) {
      CHECK(http.refuses(method, "/heap/tracking?" + query, 501, "Windows"));
    }
  }
  CHECK(http.refuses("GET", "/heap/tracking", 501, "Windows"));
  CHECK(http.refuses("GET", "/heap/schedules", 501, "Windows"));
  CHECK(http.refuses("POST", kSnapshotsRoute, 501, "Windows"));
}

}  // namespace
}  // namespace etwlens::capture
