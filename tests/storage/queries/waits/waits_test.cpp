#include <algorithm>
#include <random>

#include <doctest/doctest.h>

#include "decoder/waits/dumped.h"
#include "decoder/waits/sentences.h"
#include "decoder/writers/alpc_events.h"
#include "storage/queries/waits/question.h"
#include "storage/queries/waits/scene.h"
#include "tests/support/made_up_dumps.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::storage {
namespace {

using waits::AlpcStep;
using waits::Cause;
using writers::alpc;
using writers::alpc_call;
using Ids = std::vector<uint32_t>;

struct WaitsFixture {
  const waits::Scene& after(const std::vector<std::vector<writers::OwnedEvent>>& parts, std::optional<Nanos> at = {}) {
    std::vector<writers::OwnedEvent> events;
    for (const auto& part : parts) events.insert(events.end(), part.begin(), part.end());
    TraceReader reader = store.read(store.add(events));
    scene = waits_in_trace(reader, at).scene;
    chains = waits::find_chains(scene);
    return scene;
  }

  const writers::Thread a{10, 11};
  const writers::Thread b{20, 21};
  const writers::Thread other_b{20, 22};
  const writers::Thread other_a{10, 12};
  testing::TestStore store;
  waits::Scene scene;
  std::vector<waits::Chain> chains;
};

writers::KernelDumpSpec made_up_hang() {
  writers::KernelDumpSpec spec = testing::made_up_watchdog();
  spec.processes.push_back({.pid = 50, .name = "cdb.exe"});
  spec.threads.push_back({.tid = 54, .pid = 50, .wait_reason = waits::kWrLpcReply});
  spec.threads.push_back({.tid = 58, .pid = 50, .wait_reason = waits::kUserRequest});
  spec.waits = {{54, {waits::Kind::kAlpc, "Port", std::nullopt, 40, false, 7200 * kNanosPerSecond}},
                {58, {waits::Kind::kMutex, "Lock", 54}}};
  return spec;
}

TEST_CASE_FIXTURE(WaitsFixture, "waits: a ring of threads is a deadlock, from the moment that it closes") {
  const std::vector<writers::OwnedEvent> ring = {
      alpc(AlpcStep::kSend, {1}, a, 1),         alpc(AlpcStep::kReceive, {2}, b, 1),
      alpc(AlpcStep::kSend, {3}, b, 2),         alpc(AlpcStep::kReceive, {4}, a, 2),
      alpc(AlpcStep::kWaitForReply, {5}, a, 1), alpc(AlpcStep::kWaitForReply, {6}, b, 2)};
  after({ring}, 500);
  CHECK(chains.at(0).tid == 21U);
  after({ring});
  REQUIRE(chains.size() == 1);
  CHECK(chains[0].ring == Ids{11, 21});
}

TEST_CASE_FIXTURE(WaitsFixture, "waits: a cycle of processes alone is reported as no deadlock") {
  after({alpc_call(10, a, b, 1), alpc_call(20, other_b, other_a, 2)});
  const std::vector<Finding> findings = wait_findings(scene, chains);
  REQUIRE(findings.size() == 1);
  CHECK(findings[0].text.starts_with("Not a deadlock: process 10 and process 20"));
  CHECK(waits::find_chains(scene, {.tid = 12}).size() == 1);
  CHECK(waits::find_chains(scene, {.min_wait = 500}).size() == 1);
}

TEST_CASE_FIXTURE(WaitsFixture, "waits: a reply, a wake or an exit ends a wait, and a reused id forgets its receiver") {
  CHECK(after({alpc_call(10, a, b, 1), {alpc(AlpcStep::kSend, {20}, b, 1)}}).waits.empty());
  CHECK(after({alpc_call(10, a, b, 1), {alpc(AlpcStep::kUnwait, {20}, a)}}).waits.empty());
  CHECK(after({alpc_call(10, a, b, 1), {thread(writers::Life::kEnd, {20}, a)}}).waits.empty());
  after({alpc_call(10, a, b, 1), {alpc(AlpcStep::kSend, {20}, a, 1), alpc(AlpcStep::kWaitForReply, {21}, a, 1)}});
  CHECK_FALSE(scene.waits.at(11).holder_pid);
}

TEST_CASE_FIXTURE(WaitsFixture, "waits: the end of a chain says why it is stuck") {
  after({alpc_call(10, a, b, 1), {thread(writers::Life::kEnd, {20}, b)}});
  CHECK(chains.at(0).cause == Cause::kExited);
  after({alpc_call(10, a, b, 1), {alpc(AlpcStep::kWaitForMessage, {20}, b)}});
  CHECK(chains.at(0).cause == Cause::kNoThread);
  after({alpc_call(10, a, b, 1), {writers::context_switch({20}, 21, 0)}});
  CHECK(chains.at(0).cause == Cause::kWaiting);
}

TEST_CASE("waits: a kernel dump leads through a mutex and a port to a process under a debugger") {
  testing::TestStore store;
  store.import(writers::write_kernel_dump(made_up_hang()));
  TraceReader reader = store.read();
  const waits::Scene scene = waits_in_trace(reader, {}).scene;
  const std::vector<waits::Chain> chains = waits::find_chains(scene);
  CHECK(scene.waits.at(58).object == "Lock");
  REQUIRE(chains.size() == 1);
  CHECK(waits::describe_chain(scene, chains[0]) ==
        "2 threads are held up for as long as 2.00 h by service.exe (pid 40), which is suspended under a debugger, "
        "probably cdb.exe (pid 50).");
  CHECK(waits::find_process_cycles(scene, chains) == std::vector<Ids>{{40, 50}});
}

TEST_CASE("waits: in a damaged dump, every wait is in just one chain") {
  const ByteBuffer whole = writers::write_kernel_dump(made_up_hang());
  std::mt19937 random(7);
  for (int round = 0; round < 40; ++round) {
    ByteBuffer file = whole;
    for (int flip = 0; flip < 400; ++flip) file[0x3000 + random() % (file.size() - 0x3000)] ^= 1U << random() % 8;
    const MemorySource source(file);
    const dump::Dump dump = dump::read_dump(source);
    const dump::Kernel kernel(dump, nullptr);
    const waits::Scene scene = waits::read_dumped_scene(kernel, dump::read_tasks(kernel, Progress()), Progress());
    size_t waiters = 0;
    for (const waits::Chain& chain : waits::find_chains(scene)) {
      waiters += chain.waiters.size();
      CHECK(waits::describe_chain(scene, chain).ends_with('.'));
    }
    CHECK(waiters == scene.waits.size());
  }
}

}  // namespace
}  // namespace etwlens::storage
