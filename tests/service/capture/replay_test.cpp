#include <doctest/doctest.h>

#include "service/demo/demo.h"
#include "tests/service/capture/scripted_machine.h"
#include "tests/support/errors.h"
#include "tests/support/storage/made_up_machine.h"

namespace etwlens::capture {
namespace {

using testing::error_from;

constexpr int64_t kTicksPerSecond = 10'000'000;

struct Replay : testing::ScriptedMachine {
  // Two seconds long, with a sample whose stack is joined by the raw time in another record's payload.
  void add_short_trace() {
    store.add({writers::sample({kTicksPerSecond / 2}, 4, 0x1000),
               writers::stack_walk({kTicksPerSecond}, {kTicksPerSecond / 2, 8, 4}, {0x1000, 0x2000}),
               writers::context_switch({kTicksPerSecond * 3 / 2}, 4, 12)});
  }

  void wait_for_events(const std::string& id, uint64_t events) {
    while (trace(id).events < events) sessions->catch_up();
  }
};

TEST_CASE_FIXTURE(Replay, "a replay gives every record again, with its time, process and stack") {
  store.add(testing::MadeUpMachine(3, {.processes = 10}).take(3000));
  const std::string id = start(R"({"replay": {"trace": "test", "speed": 0}})");
  CHECK(wait_until_stopped(id).stop_reason == "The replay reached the end of the trace.");
  const std::string all = "SELECT ts, cpu, process_id, tid, name, fields, stack_id IS NULL FROM events ORDER BY ts";
  CHECK(sql(id, all) == store.sql(all, "test"));
  CHECK(trace(id).kind == "replay");
  CHECK(trace(id).losses.empty());
}

TEST_CASE_FIXTURE(Replay, "a replay keeps to its speed") {
  add_short_trace();
  const std::string id = start(R"({"replay": {"trace": "test", "speed": 2}})");
  time.advance(kNanosPerSecond / 2);
  wait_for_events(id, 2);
  CHECK(trace(id).last_ts == kNanosPerSecond);
  time.advance(kNanosPerSecond / 4);
  wait_until_stopped(id);
  CHECK(trace(id).events == 3);
}

TEST_CASE_FIXTURE(Replay, "time rises across loops, and stacks still join") {
  add_short_trace();
  const std::string id = start(R"({"replay": {"trace": "test", "loop": true}})");
  time.advance(6 * kNanosPerSecond);
  wait_for_events(id, 9);
  CHECK(sql(id, "SELECT ts / 1000000 FROM events WHERE stack_id IS NOT NULL ORDER BY ts") == "500; 2500; 4500");
}

TEST_CASE_FIXTURE(Replay, "a replay stops when its trace is deleted, and keeps what it played") {
  add_short_trace();
  const std::string id = start(R"({"replay": {"trace": "test", "loop": true}})");
  time.advance(kNanosPerSecond);
  wait_for_events(id, 2);
  store->delete_trace("test");
  CHECK(wait_until_stopped(id).stop_reason == "The replayed trace was deleted.");
  CHECK(trace(id).events == 2);
}

TEST_CASE_FIXTURE(Replay, "a loop over an empty trace ends") {
  store.add({});
  CHECK(wait_until_stopped(start(R"({"replay": {"trace": "test", "speed": 0, "loop": true}})")).sources.empty());
}

TEST_CASE_FIXTURE(Replay, "only a complete trace can be replayed") {
  CHECK(error_from([&] { start(R"({"replay": {"trace": "none"}})"); }).code() == ErrorCode::kNotFound);
  start();
  CHECK(error_from([&] { start(R"({"replay": {"trace": "latest"}})"); }).code() == ErrorCode::kConflict);
}

TEST_CASE_FIXTURE(Replay, "the demo is live, made up, and leaves no pile of traces") {
  for (int run = 0; run < 2; ++run) {
    restart_service();
    demo::play_as_live(store.store(), *sessions, demo::install(store.store()));
  }
  CHECK(store->traces().size() == 4);  // the story, its two dumps, and the replay
  CHECK(store->trace("live").made_up);
  CHECK(store->trace("live").state == storage::TraceState::kRecording);
  CHECK(store->trace("latest").name == "demo");
}

}  // namespace
}  // namespace etwlens::capture
