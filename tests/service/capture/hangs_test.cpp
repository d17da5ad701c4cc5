#include <thread>

#include <doctest/doctest.h>

#include "api/routes/probes.h"
#include "decoder/waits/chains.h"
#include "service/capture/dump/dump_probe.h"
#include "service/capture/waits/wait_probe.h"
#include "storage/queries/dump/captured.h"
#include "storage/queries/dump/stored_dump.h"
#include "tests/support/errors.h"
#include "tests/support/service/fake_hangs.h"
#include "tests/support/service/probe_api.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::capture {
namespace {

struct HungMachine {
  HungMachine() {
    probes.processes.add(40, {});
    table->listed = {{10, 0, "a.exe", {{11, 5, waits::kUserRequest, 900}}},
                     {20, 0, "b.exe", {{21, 5, waits::kWrLpcReply, 500}, {22, 5, waits::kHeldSuspended}}}};
  }

  static WaitNode node_of(uint32_t tid) { return {.type = WaitNode::Type::kThread, .pid = tid / 10 * 10, .tid = tid}; }
  std::vector<waits::Chain> traverse(std::optional<uint32_t> pid = 10) {
    scene = WaitProbe(probes.system(), table).traverse(pid, store.progress());
    return waits::find_chains(scene);
  }
  storage::TraceInfo dump(uint32_t pid, api::DumpedMemory memory = api::DumpedMemory::kCode) {
    return DumpProbe(probes.system(), table, store.store(), {}).dump_process(pid, memory, {}, store.progress());
  }

  testing::FakeProbes probes;
  std::shared_ptr<testing::FakeHangs> table = std::make_shared<testing::FakeHangs>(probes);
  testing::TestStore store;
  waits::Scene scene;
  const WaitNode lock{.type = WaitNode::Type::kMutex, .name = "Lock"};
};

TEST_CASE_FIXTURE(HungMachine, "hangs: a chain that Windows cut is followed on to a thread under a debugger") {
  table->chains = {{11, {{node_of(11), lock, node_of(21), lock}, false, kTooManyThreads}},
                   {21, {{node_of(21), {WaitNode::Type::kAlpc}, node_of(22)}}}};
  table->debugged_pid = 20;
  const waits::Chain chain = traverse().at(0);
  CHECK(chain.cause == waits::Cause::kDebugger);
  CHECK(chain.waiters == std::vector<uint32_t>{21, 11});
  CHECK(chain.longest_wait == 900);
  CHECK(scene.threads.at(22).name == "22");
}

TEST_CASE_FIXTURE(HungMachine, "hangs: a ring is a deadlock only if Windows saw it whole") {
  table->chains = {{11, {{node_of(11), lock, node_of(21)}}}, {21, {{node_of(21), lock, node_of(11)}}}};
  CHECK(traverse().empty());
  table->chains[11] = {{node_of(11), lock, node_of(21), lock, node_of(11)}, true};
  CHECK(traverse(std::nullopt).at(0).ring == std::vector<uint32_t>{11, 21});
}

TEST_CASE_FIXTURE(HungMachine, "hangs: a refusal is a warning, and an unknown pid and Wine are errors") {
  table->chains[11].status = Status::kAccessDenied;
  traverse();
  CHECK(scene.warnings.size() == 1);
  CHECK(testing::error_from([&] { traverse(99); }).code() == ErrorCode::kNotFound);
  probes.machine.wine = true;
  CHECK(testing::error_from([&] { traverse(); }).code() == ErrorCode::kUnsupported);
}

TEST_CASE_FIXTURE(HungMachine, "hangs: a process's dump becomes a trace, which stays tied to another") {
  const std::string traced = store.add({});
  const std::string id = DumpProbe(probes.system(), table, store.store(), {})
                             .dump_process(40, api::DumpedMemory::kCode, {.trace = traced}, store.progress())
                             .id;
  dump(40);
  store.reopen();
  const std::vector<storage::TraceInfo> tied = storage::dumps_tied_to(store.store(), traced);
  REQUIRE(tied.size() == 1);
  CHECK(storage::DumpOrigin::of(tied[0]).process == "app.exe");
  CHECK(storage::open_dump(store.read(id))->modules.size() == 2);
}

TEST_CASE_FIXTURE(HungMachine, "hangs: a dump that is refused or fails leaves no trace") {
  probes.processes.add(44, {.name = "LSASS.exe"});
  CHECK(testing::error_from([&] { dump(44); }).code() == ErrorCode::kForbidden);
  CHECK(testing::error_from([&] { dump(40, api::DumpedMemory::kFull); }).code() == ErrorCode::kDiskFull);
  table->dump_status = Status{0x80070005};
  CHECK(testing::error_from([&] { dump(40); }).code() == ErrorCode::kForbidden);
  CHECK(store->traces().empty());
}

TEST_CASE_FIXTURE(HungMachine, "hangs: a dump that is cancelled does not leave its process suspended") {
  table->on_endless_dump = [this] { store.progress().cancel(); };
  CHECK(testing::error_from([&] { dump(40); }).code() == ErrorCode::kCancelled);
  REQUIRE_FALSE(table->is_suspended.load());
  while (table.use_count() > 1) std::this_thread::yield();  // the call still uses the fakes
}

TEST_CASE_FIXTURE(HungMachine, "hangs: the kernel is dumped only where the configuration allows it") {
  const auto take = [&](bool allowed) {
    return DumpProbe(probes.system(), table, store.store(), {allowed}).dump_kernel({}, store.progress());
  };
  CHECK(testing::contains(testing::error_from([&] { take(false); }).remedy(), "allow_kernel_dumps"));
  if (os::free_space(store.folder()) > probes.machine.memory_bytes() / 4) {
    CHECK(take(true).name == "dump-kernel");
  } else {
    CHECK(testing::error_from([&] { take(true); }).code() == ErrorCode::kDiskFull);
  }
}

TEST_CASE_FIXTURE(HungMachine, "hangs: waits and dumps are answered as their routes describe") {
  table->chains = {{11, {{node_of(11), lock, node_of(21), lock, node_of(11)}, true}}};
  WaitProbe wait_probe(probes.system(), table);
  DumpProbe dump_probe(probes.system(), table, store.store(), {true});
  testing::ProbeApi http;
  api::add_live_wait_routes(http.routes(), wait_probe);
  api::add_dump_capture_routes(http.routes(), store.store(), dump_probe);
  CHECK(testing::contains(http.post("/waits").dump(), "deadlock"));

  const std::string traced = store.add({});
  http.post("/dumps/process?pid=40&trace=" + traced);
  const bool has_room = os::free_space(store.folder()) > probes.machine.memory_bytes() / 4;
  if (has_room) http.post("/dumps/kernel?trace=" + traced);
  CHECK(http.get("/traces/" + traced + "/dumps")["items"].size() == (has_room ? 2 : 1));
}

}  // namespace
}  // namespace etwlens::capture
