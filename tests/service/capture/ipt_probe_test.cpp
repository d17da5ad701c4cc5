#include "service/capture/ipt/ipt_probe.h"

#include <random>

#include <doctest/doctest.h>

#include "api/routes/probes.h"
#include "api/routes/resources.h"
#include "decoder/base/byte_writer.h"
#include "decoder/ipt/input/payload.h"
#include "decoder/writers/pe_writer.h"
#include "decoder/writers/pt_recorder.h"
#include "service/capture/ipt/known_loop.h"
#include "service/capture/ipt/rings.h"
#include "tests/support/service/fake_probes.h"
#include "tests/support/service/probe_api.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::capture {
namespace {

using api::Json;
using testing::contains;
using testing::FakeProcess;
using Ranges = std::map<uint32_t, testing::FakeRange>;

constexpr uint32_t kTracedPid = 1200;
constexpr uint64_t kBase = 0x7ff6'1000'0000;
constexpr uint64_t kLoop = kBase + writers::PeSpec::kCodeRva;
constexpr testing::FakeRange kWholeApp = {1, kBase, kBase + 0x2FFF};
const std::string kAppPath = testing::FakeMachine::kSystemVolume + std::string(R"(\MadeUp\app.exe)");
const std::string kStart = "/ipt/processes?pid=1200&buffer_kb=4";
const std::string kProcess = "/ipt/processes/1200";

// again: dec ecx; jnz again; ret
ByteBuffer app_image(uint32_t timestamp) {
  return writers::write_pe({.code = {0xFF, 0xC9, 0x75, 0xFC, 0xC3}, .timestamp = timestamp, .pdb = "app.pdb"});
}

ByteBuffer loop_path(int turns) {
  writers::PtRecorder processor(kLoop, {});
  for (int turn = 1; turn <= turns; ++turn) {
    processor.conditional(turn < turns);
    if (turn % 6000 == 0 && turn < turns) processor.sync(kLoop);
  }
  return processor.finish(kLoop + 4);
}

struct Tracing {
  explicit Tracing(std::chrono::milliseconds deadline = testing::kAmpleDeadline)
      : probe(windows.system(), store.store(), {deadline, testing::kAmpleDeadline, std::chrono::milliseconds(2)}) {
    windows.processes.add(kTracedPid,
                          {.threads = {{100, {}}, {104, {}}}, .images = {{kBase, {kAppPath, app_image(0x1234)}}}});
    windows.machine.put_file(kAppPath, app_image(0x1234));
    api::add_resource_routes(http.routes(), store.store());
    api::add_ipt_control_routes(http.routes(), probe);
  }

  void change(const std::function<void(FakeProcess&)>& edit) { windows.processes.change(kTracedPid, edit); }
  void run(uint32_t tid, int turns) {
    change([&](FakeProcess& process) { process.threads.at(tid).path = loop_path(turns); });
  }
  Ranges ranges(uint32_t tid) { return windows.processes.get(kTracedPid).threads.at(tid).ranges; }
  bool is_traced() { return windows.processes.get(kTracedPid).ipt_option != 0; }
  std::string read() { return "/traces/" + http.post(kProcess + "/traces")["trace"].get<std::string>(); }
  Json decode(const std::string& trace, const Json& event) {
    return http.post(trace + "/ipt/" + event["id"].dump() + "/decode");
  }

  testing::FakeProbes windows;
  testing::TestStore store;
  IptProbe probe;
  testing::ProbeApi http;
};

TEST_CASE_FIXTURE(Tracing, "a path from the driver decodes with no upload, in either size of request") {
  SUBCASE("0x30") {
    windows.machine.build = 19041;
  }
  SUBCASE("0x28") {
    windows.machine.build = 17763;
  }
  CHECK(http.status("POST", kStart) == 201);
  run(104, 50);
  const std::string trace = read();

  const Json events = http.get(trace + "/ipt")["items"];
  REQUIRE(events.size() == 1);
  CHECK(events[0]["tid"] == 104);
  CHECK(events[0]["wrapped"] == false);
  const Json summary = decode(trace, events[0]);
  CHECK(summary["instructions"] == 100);
  CHECK(summary["gaps"].empty());

  CHECK(http.get(trace + "/processes")["items"][0]["name"] == "app.exe");
  CHECK(http.get(trace + "/threads")["items"].size() == 2);
  const Json module = http.get(trace + "/modules")["items"][0];
  CHECK(module["key"] == store->artifacts().list().at(0).key);
  CHECK(module["pdb"] == "app.pdb");
  CHECK(http.status("DELETE", kProcess) == 204);
  CHECK(!is_traced());
}

TEST_CASE_FIXTURE(Tracing, "a ring that has wrapped decodes from its oldest PSB") {
  http.post(kStart);
  run(100, 60'000);  // 10 KB, with a PSB each 6,000 turns
  const std::string trace = read();
  const Json event = http.get(trace + "/ipt")["items"][0];
  CHECK(event["wrapped"] == true);
  const Json summary = decode(trace, event);
  CHECK(summary["instructions"] == 2 * 3 * 6000);
  CHECK(summary["gaps"].empty());
}

TEST_CASE_FIXTURE(Tracing, "an image that was replaced on disk is named, and not used") {
  windows.machine.put_file(kAppPath, app_image(0x9999));
  http.post(kStart);
  run(100, 5);
  const std::string trace = read();
  const Json gap = decode(trace, http.get(trace + "/ipt")["items"][0])["gaps"].at(0);
  CHECK(gap["module"] == "app.exe");
  CHECK(gap["key"].get<std::string>().starts_with("00001234"));
}

TEST_CASE_FIXTURE(Tracing, "a read is tried again when a thread appears in between") {
  http.post(kStart);
  windows.driver.threads_to_interpose = 3;
  const std::string trace = read();
  CHECK(http.get(trace + "/threads")["items"].size() == 5);
  CHECK(contains(http.get(trace)["warnings"].dump(), "has run"));
  windows.driver.threads_to_interpose = 100;
  CHECK(http.refuses("POST", kProcess + "/traces", 429, "starts threads"));
}

TEST_CASE_FIXTURE(Tracing, "filters hold whichever order of fields the driver reads") {
  SUBCASE("index first") {
    windows.driver.takes_kind_first = false;
  }
  SUBCASE("kind first") {
    windows.driver.takes_kind_first = true;
  }
  const Json traced = http.post(kStart, R"({"filters": [{"start": "0x1000", "end": "0x2000", "kind": "stop"},
                                                       {"module": "APP"}]})");
  CHECK(traced["filters"][1] ==
        Json{{"kind", "trace"}, {"module", "app.exe"}, {"start", "0x7ff610000000"}, {"end", "0x7ff610003000"}});
  for (const uint32_t tid : {100U, 104U}) CHECK(ranges(tid) == Ranges{{0, {2, 0x1000, 0x1FFF}}, {1, kWholeApp}});
  http.post(kProcess + "/filters?modules=app.exe");
  CHECK(ranges(104) == Ranges{{0, kWholeApp}});
  http.post(kProcess + "/filters");
  CHECK(ranges(104).empty());
}

TEST_CASE_FIXTURE(Tracing, "a later thread is filtered once it has reached LdrInitializeThunk") {
  http.post(kStart + "&modules=app.exe");
  change([](FakeProcess& process) {
    process.threads[108].has_begun = false;
    process.threads[112].has_exited = true;
    process.threads[116] = {};
  });
  testing::eventually([&] { return ranges(116) == Ranges{{0, kWholeApp}}; });
  CHECK(ranges(108).empty());
  change([](FakeProcess& process) { process.threads[108].has_begun = true; });
  testing::eventually([&] { return ranges(108) == Ranges{{0, kWholeApp}}; });
  CHECK(http.get("/ipt/processes")["items"][0]["filter_problem"].is_null());
}

TEST_CASE_FIXTURE(Tracing, "filters that cannot be set leave things as they were") {
  CHECK(http.refuses("POST", kStart + "&modules=none.dll", 404, "tasklist /m"));
  CHECK(http.refuses("POST", kStart + "&modules=app,app,app", 413, "has 2 address filters"));
  CHECK(http.send({"POST", "/api/v1" + kStart, R"({"filters": [{"start": "0x20", "end": "0x20"}]})"}).status == 400);
  CHECK(http.send({"POST", "/api/v1" + kStart, R"({"filters": [{"start": "0x20"}]})"}).status == 400);
  windows.driver.drops_ranges = true;
  CHECK(http.refuses("POST", kStart + "&modules=app", 409, "did not keep"));
  windows.driver.drops_ranges = false;
  windows.machine.build = 18363;
  CHECK(http.refuses("POST", kStart + "&modules=app", 501, "2004"));
  windows.machine.build = 26100;
  CHECK(!is_traced());

  http.post(kStart + "&modules=app");
  CHECK(http.refuses("POST", kProcess + "/filters?modules=app,app,app", 413, "filters"));
  CHECK(ranges(100) == Ranges{{0, kWholeApp}});
}

TEST_CASE_FIXTURE(Tracing, "a thread's tracing is paused and resumed") {
  CHECK(http.refuses("POST", kProcess + "/threads/104/pause", 404, "not being traced"));
  http.post(kStart);
  CHECK(http.post(kProcess + "/threads/104/pause")["was_tracing"] == true);
  CHECK(windows.processes.get(kTracedPid).threads.at(104).is_paused);
  CHECK(http.post(kProcess + "/threads/104/resume")["was_tracing"] == false);
  CHECK(!windows.processes.get(kTracedPid).threads.at(104).is_paused);
  CHECK(http.refuses("POST", kProcess + "/threads/7384/pause", 404, "has no thread"));
  CHECK(http.refuses("POST", kProcess + "/threads/x/pause", 400, "tid"));
}

TEST_CASE_FIXTURE(Tracing, "each failure to start tracing names its remedy") {
  windows.machine.intel_pt = false;
  CHECK(http.refuses("POST", kStart, 501, "Intel processor"));
  windows.machine.intel_pt = windows.machine.wine = true;
  CHECK(http.refuses("POST", kStart, 501, "Wine"));
  windows.machine.wine = windows.machine.is_administrator = false;
  CHECK(http.refuses("POST", kStart, 403, "elevated"));
  windows.machine.is_administrator = windows.driver.service_is_disabled = true;
  CHECK(http.refuses("POST", kStart, 501, "sc.exe config"));
  windows.driver.service_is_disabled = false;
  windows.machine.build = 17134;
  CHECK(http.refuses("POST", kStart, 501, "1809"));
  windows.machine.build = 26100;

  CHECK(http.refuses("POST", "/ipt/processes?pid=4", 403, "profile ipt"));
  CHECK(http.refuses("POST", "/ipt/processes?pid=1200&buffer_kb=100", 400, "power of two"));
  CHECK(http.refuses("POST", "/ipt/processes?pid=1200&buffer_kb=16384", 413, "refused buffers of 16384 KB"));
  change([](FakeProcess& process) { process.threads.insert({{108, {}}, {112, {}}, {116, {}}}); });
  CHECK(http.refuses("POST", "/ipt/processes?pid=1200&buffer_kb=131072", 413, "5 threads"));
  CHECK(http.get("/ipt/processes")["items"].empty());
  http.post(kStart);
  CHECK(http.refuses("POST", kStart, 409, "already"));
  CHECK(is_traced());
}

TEST_CASE_FIXTURE(Tracing, "a traced process that exits is forgotten, and its pid's heir is left alone") {
  http.post(kStart + "&modules=app");
  windows.processes.add(kTracedPid, {.name = "heir.exe", .ipt_option = 1});
  CHECK(http.refuses("POST", kProcess + "/traces", 404, "heir.exe"));
  CHECK(http.get("/ipt/processes")["items"].empty());
  probe.stop_all();
  CHECK(is_traced());
  CHECK(http.status("DELETE", kProcess) == 204);
  CHECK(http.refuses("DELETE", kProcess, 404, "not being traced"));
}

TEST_CASE("tracing stops with the service, even while a read hangs") {
  Tracing tracing;
  tracing.http.post(kStart);
  tracing.change([](FakeProcess& process) { process.hangs = true; });
  const auto read = tracing.http.begin({"POST", "/api/v1" + kProcess + "/traces"});
  testing::eventually([&] { return tracing.windows.processes.hung_calls() == 1; });
  tracing.probe.stop_all();
  CHECK(!tracing.is_traced());
}

TEST_CASE("a start that hangs is abandoned, and stopped in the end") {
  Tracing tracing(testing::kShortDeadline);
  tracing.change([](FakeProcess& process) { process.hangs = true; });
  CHECK(tracing.http.refuses("POST", kStart + "&modules=app", 422, "did not answer"));
  tracing.change([](FakeProcess& process) { process.hangs = false; });
  testing::eventually([&] { return !tracing.ranges(104).empty(); });
  tracing.probe.stop_all();
  CHECK(!tracing.is_traced());
}

TEST_CASE("doctor's loop decodes to the turns that it ran") {
  testing::FakeProbes windows;
  for (int branches = 0; branches < 7; ++branches) {
    windows.processes.callers_branches = branches;
    const KnownLoop loop = trace_known_loop(windows.system());
    CHECK(loop.turns_decoded == loop.turns_run);
    CHECK(loop.request_size == 0x30);
  }
  CHECK(windows.processes.get(testing::FakeProcesses::kOwnPid).ipt_option == 0);
}

TEST_CASE("damaged data from the driver is refused or gives whole payloads") {
  ByteBuffer ring = loop_path(100);
  ring.resize(64);
  const ByteBuffer whole = ByteWriter().u16(1).u16(1).u32(28 + 64).u64(100).fill(12).u32(50).u32(64).bytes(ring).take();
  CHECK(parse_rings(whole).at(0).written().size() == 50);
  std::mt19937 random(5);
  for (int round = 0; round < 2000; ++round) {
    ByteBuffer data = whole;
    data[random() % 40] = static_cast<uint8_t>(random() % 3 == 0 ? random() : 0);
    data.resize(data.size() - (round % 4 == 0 ? random() % data.size() : 0));
    try {
      for (const ThreadRing& parsed : parse_rings(data)) {
        const ByteBuffer payload = ring_payload(parsed, kTracedPid, 1);
        CHECK((payload.empty() || ipt::Payload::parse(payload)->unwrap() == parsed.written()));
      }
    } catch (const Error& error) {
      CHECK(error.code() == ErrorCode::kUnreadable);
    }
  }
}

TEST_CASE("without Windows the routes of the IPT driver answer 501") {
  testing::TestStore store;
  IptProbe probe(nullptr, store.store());
  testing::ProbeApi http;
  api::add_ipt_control_routes(http.routes(), probe);
  for (const std::string& route :
       {kStart, kProcess + "/traces", kProcess + "/filters", kProcess + "/threads/8/pause"}) {
    CHECK(http.refuses("POST", route, 501, "Windows"));
  }
  CHECK(http.refuses("GET", "/ipt/processes", 501, "Windows"));
  CHECK(http.refuses("DELETE", kProcess, 501, "Windows"));
}

}  // namespace
}  // namespace etwlens::capture
