#include <map>
#include <random>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "decoder/cpu/call_tree.h"
#include "storage/queries/cpu/questions.h"
#include "storage/queries/cpu/system_calls.h"
#include "storage/queries/cpu/usage.h"
#include "storage/queries/cpu/view.h"
#include "tests/storage/queries/cpu/cpu_machine.h"
#include "tests/support/shared_data.h"

namespace etwlens::storage {
namespace {

using cpu::ThreadState;
using writers::context_switch;
using writers::ready_thread;
using writers::system_call_enter;
using writers::system_call_exit;

constexpr uint8_t kUserRequest = 6;
constexpr uint8_t kWrQueue = 15;
constexpr uint32_t kAccessDenied = 0xC000'0022;

// Thread 11 waits from 200 until thread 21 wakes it at 500, and runs at 530. Thread 12 is preempted from 530 to 700.
// Thread 21 waits from 600 to the last switch, at 1000.
struct WaitingMachine : testing::CpuMachine {
  WaitingMachine() {
    add({context_switch({100, 0}, {0, 11}), context_switch({100, 1}, {0, 21}),
         context_switch({200, 0}, {11, 12, ThreadState::kWaiting, kUserRequest}), ready_thread({500, 1}, 11),
         context_switch({530, 0}, {12, 11, ThreadState::kReady}),
         context_switch({600, 1}, {21, 0, ThreadState::kWaiting, kWrQueue}),
         context_switch({700, 0}, {11, 12, ThreadState::kTerminated}), context_switch({1000, 1}, {0, 99}),
         writers::sample({5000, 1}, 0, kKernel)});
    add_stack({500, 1}, 21, {kKernel + 0x5E7});
    add_stack({530, 0}, 11, {kKernel + 0x3A17, kApp + 0x10});
  }
};

// Each stack, outermost first, with its weight in ticks.
std::string stacks_of(TraceReader& reader, const CpuQuery& query) {
  CpuView view(reader, query, CpuGroup::kFunction, CpuGroup::kProcess);
  cpu::merge_equal_stacks(view.profile());
  cpu::invert(view.profile());
  std::string text;
  for (const cpu::WeightedStack& stack : view.profile().stacks) {
    for (const cpu::Label label : view.profile().labels_of(stack)) text += view.describe(label).name + ';';
    text += fmt::format("{} ", stack.weight.amount / (query.measure == CpuMeasure::kSystemCalls ? 1 : 100));
  }
  return text;
}

TEST_CASE_FIXTURE(WaitingMachine, "exact time is cut at the range's edges, even where no switch lies in it") {
  TraceReader reader = read();
  const CpuTimes times = cpu_times(reader, {.range = ticks(0, 1000)}, ScheduleGroup::kProcess);
  REQUIRE(times.rows.size() == 2);
  CHECK(times.rows[0].runs.total == 900 * kTick);
  CHECK(times.rows[0].runs.count == 4);
  CHECK(times.rows[1].runs.total == 500 * kTick);
  CHECK(times.idle == 400 * kTick);
  CHECK(times.unknown == 200 * kTick);
  CHECK(cpu_times(reader, {.range = ticks(300, 310)}, ScheduleGroup::kThread).busy == 20 * kTick);
  CHECK(cpu_times(reader, {.range = ticks(800, 810), .tid = 12}, ScheduleGroup::kThread).busy == 10 * kTick);
  CHECK(cpu_times(reader, {.range = ticks(2000, 3000)}, ScheduleGroup::kThread).unknown == 2000 * kTick);
  CHECK(cpu_usage(reader, {}, {ticks(0, 1000), 2}, UsageEvidence::kSwitches, ScheduleGroup::kProcessor).busy ==
        std::vector<uint64_t>{800 * kTick, 600 * kTick});
  CHECK(store.sql("SELECT tid, duration_ns FROM cpu_runs WHERE ts BETWEEN 20000 AND 53000 ORDER BY ts") ==
        "12|33000; 11|17000");
}

TEST_CASE_FIXTURE(testing::CpuMachine, "time around a missing switch belongs to nobody") {
  add({context_switch({0}, {0, 11}), context_switch({300}, {12, 21}), context_switch({400}, {21, 0})});
  TraceReader reader = read();
  const CpuTimes times = cpu_times(reader, {.range = ticks(0, 400), .cpu = 0}, ScheduleGroup::kThread);
  CHECK(times.busy == 100 * kTick);
  CHECK(times.unknown == 300 * kTick);
  CHECK(times.flaws.gaps == 1);
}

TEST_CASE_FIXTURE(WaitingMachine, "a pause is split into waiting and being ready, with who woke it") {
  TraceReader reader = read();
  CHECK(store.sql("SELECT tid, reason, wait_ns / 100, ready_ns / 100, waker_tid FROM thread_waits ORDER BY ts") ==
        "11|UserRequest|300|30|21; 12|NULL|NULL|170|NULL; 21|WrQueue|400|NULL|NULL");
  const CpuWaits waits = cpu_waits(reader, {.range = ticks(400, 650)}, ScheduleGroup::kWaitReason);
  CHECK(waits.rows.size() == 3);
  CHECK(waits.all.waits.total == (100 + 50) * kTick);
  CHECK(waits.all.ready.total == (30 + 120) * kTick);
  CHECK(waits.all.preemptions == 1);
  CHECK(waits.all.unfinished == 1);

  const CpuWakes wakes = cpu_wakes(reader, {.pid = 10}, ScheduleGroup::kProcess);
  REQUIRE(wakes.rows.size() == 1);
  CHECK(wakes.rows[0].waker.name() == "other.exe (20)");
  CHECK(wakes.rows[0].ready.longest == 30 * kTick);
}

TEST_CASE_FIXTURE(WaitingMachine, "a wait has the stack of its end, also when it spans the whole range") {
  TraceReader reader = read();
  CHECK(stacks_of(reader, {CpuMeasure::kWait}) ==
        "other.exe (20);WrQueue;400 app.exe (10);app+0x10;kernel+0x3a17;UserRequest;300 ");
  CHECK(stacks_of(reader, {CpuMeasure::kWait, {.range = ticks(300, 310)}}) ==
        "app.exe (10);app+0x10;kernel+0x3a17;UserRequest;10 ");
  CHECK(stacks_of(reader, {.measure = CpuMeasure::kWait, .wait_reason = kWrQueue}) == "other.exe (20);WrQueue;400 ");
  CHECK(stacks_of(reader, {CpuMeasure::kReady, {.tid = 11}}) == "app.exe (10);app+0x10;kernel+0x3a17;30 ");
  CHECK(stacks_of(reader, {CpuMeasure::kWake, {.tid = 11}}) == "other.exe (20);kernel+0x5e7;300 ");
}

TEST_CASE_FIXTURE(testing::CpuMachine,
                  "a DPC's wake is not the interrupted thread's, and a long time ready is a finding") {
  add({context_switch({0}, {0, 21}), ready_thread({100}, 11, true), context_switch({1'000'100}, {21, 11})});
  TraceReader reader = read();
  CHECK(store.sql("SELECT wait_ns, ready_ns, waker_tid, by_dpc FROM thread_waits WHERE tid = 11") ==
        "NULL|100000000|NULL|1");
  CHECK(kThreadWaitsQuestion.find(reader, {}).at(0).text ==
        "app.exe (10) thread 11 was ready to run for 100 ms before it got a processor.");
}

TEST_CASE("compact switches give what full ones do, over any range") {
  std::mt19937 random(11);
  testing::CpuMachine full;
  testing::CpuMachine compact;
  for (uint16_t processor = 0; processor < 2; ++processor) {
    std::vector<writers::TimedSwitch> batch;
    writers::Switch change;
    for (int64_t time = 0; time < 4'000'000;) {
      time +=
          2 * static_cast<int64_t>(1 + random() % (random() % 8 == 0 ? 150'000 : 500)) + (time == 0 ? processor : 0);
      const uint32_t tid =
          change.new_tid == 0 || random() % 2 == 0 ? 100U * (processor + 1U) + static_cast<uint32_t>(random() % 9) : 0;
      change = {change.new_tid, tid, random() % 4 == 0 ? ThreadState::kReady : ThreadState::kWaiting,
                static_cast<uint8_t>(random() % 43)};
      full.add({context_switch({time, processor}, change)});
      batch.push_back({time, change});
      if (random() % 20 == 0 || time >= 4'000'000)
        compact.add({compact_switches({time + 1, processor}, std::exchange(batch, {}))});
    }
  }
  const auto listed = [](TraceReader& reader, TimeRange range) {
    SwitchScan scan(reader, range);
    std::vector<cpu::ContextSwitch> changes = scan.last_before();
    while (const cpu::ContextSwitch* const change = scan.next()) changes.push_back(*change);
    std::string text;
    for (const cpu::ContextSwitch& change : changes) {
      text += fmt::format("{} {} {}>{} {}\n", change.ts, change.cpu, change.old_tid, change.new_tid,
                          change.wait_reason.value_or(99));
    }
    return text;
  };
  TraceReader from_full = full.read();
  TraceReader from_compact = compact.read();
  for (int round = 0; round < 20; ++round) {
    const auto from = static_cast<int64_t>(random() % 3'000'000);
    const TimeRange range = testing::CpuMachine::ticks(from, from + static_cast<int64_t>(random() % 500'000));
    CHECK(listed(from_compact, range) == listed(from_full, range));
  }
}

TEST_CASE("a compact switch's state is numbered after its build's wait reasons") {
  const std::vector<writers::TimedSwitch> batch = {{10, {11, 0, ThreadState::kWaiting, 40}}};
  const writers::OwnedEvent event = writers::compact_switches({20}, batch);
  CHECK(cpu::expand_compact_switches(event, {}, 22621).at(0).wait_reason == 40);
  CHECK(cpu::expand_compact_switches(event, {}, 10240).at(0).old_state == ThreadState::kReady);
}

TEST_CASE_FIXTURE(testing::CpuMachine, "a system call is paired by thread, across switches, processors and callbacks") {
  add({system_call_enter({5}, kKernel + 9), context_switch({10}, {0, 11}), system_call_enter({20}, kKernel + 1),
       context_switch({30}, {11, 21}), system_call_exit({35}, 0), system_call_enter({40}, kKernel + 2),
       system_call_enter({41}, kKernel + 3), system_call_exit({42}, 0), system_call_exit({50}, 0x103),
       context_switch({60, 1}, {0, 11}), system_call_exit({70, 1}, kAccessDenied)});
  add_stack({20}, 11, {kApp + 7});
  TraceReader reader = read();
  CHECK(store.sql("SELECT tid, symbol, status_name, duration_ns FROM system_calls ORDER BY ts") ==
        "NULL|kernel+0x9|NULL|NULL; 11|kernel+0x1|STATUS_ACCESS_DENIED|5000; 21|kernel+0x2|STATUS_PENDING|1000; "
        "21|kernel+0x3|STATUS_SUCCESS|100");
  const SystemCalls calls = count_system_calls(reader, {.range = ticks(0, 40)}, {});
  CHECK(calls.all.calls == 2);
  CHECK(calls.all.failures == 1);
  CHECK(calls.without_thread == 1);
  CHECK(calls.exits_without_entry == 1);
  CHECK(stacks_of(reader, {CpuMeasure::kSystemCalls, {.pid = 10}}) == "app.exe (10);app+0x7;1 ");
}

TEST_CASE_FIXTURE(WaitingMachine, "mutated and cut payloads break no analysis") {
  const std::vector<writers::TimedSwitch> batch = {{710, {12, 11}}, {720, {11, 0}}, {730, {0, 12}}};
  add({compact_switches({800}, batch), system_call_enter({150}, kKernel), system_call_exit({160}, 0),
       writers::sampling_start({1}, 0, 10, "Timer")});
  add_sample({170}, 11, {kApp, kApp + 1});
  const std::vector<writers::OwnedEvent> sound = events;
  std::mt19937 random(5);
  for (int round = 0; round < 30; ++round) {
    events.clear();
    for (const Event& event : sound) {
      ByteBuffer payload(event.payload.begin(), event.payload.end());
      if (random() % 2 == 0) payload[random() % payload.size()] = static_cast<uint8_t>(random());
      if (random() % 8 == 0) payload.resize(random() % payload.size());
      events.emplace_back(writers::At{event.raw_time, event.cpu}, event.type, payload);
    }
    TraceReader reader = store.read(store.add(events, std::to_string(round)));
    const EventFilter filter{.range = reader.info().span()};
    const CpuTimes times = cpu_times(reader, filter, ScheduleGroup::kThread);
    CHECK(times.busy + times.idle <= 2 * static_cast<uint64_t>(filter.range.to));
    for (const CpuMeasure measure :
         {CpuMeasure::kSamples, CpuMeasure::kWait, CpuMeasure::kWake, CpuMeasure::kSystemCalls}) {
      CpuView view(reader, {measure, filter}, CpuGroup::kLine, CpuGroup::kThread);
      CHECK(cpu::call_tree(view.profile(), 9, reader.progress()).nodes.at(0).total == view.summary().total);
    }
    CHECK(kCpuSamplesQuestion.find(reader, {}).size() <= 1);
  }
}

TEST_CASE("a real trace has the switches and idle states that another reader counts") {
  const std::optional<ByteBuffer> file = testing::shared_data("etl/filtrace-etw.etl");
  if (!file) return;
  testing::TestStore store;
  TraceReader reader = store.read(store.import(*file).id);
  size_t count = 0;
  std::map<int, int> by_cstate;
  SwitchScan scan(reader, {});
  for (const cpu::ContextSwitch* change = scan.next(); change != nullptr; change = scan.next(), ++count) {
    if (change->previous_cstate) ++by_cstate[*change->previous_cstate];
  }
  CHECK(count == 2975);
  CHECK(by_cstate == std::map<int, int>{{0, 197}, {1, 24}, {2, 429}});
  // Its authors filtered it to a few processes.
  CHECK(cpu_times(reader, {.range = reader.info().span()}, ScheduleGroup::kProcess).flaws.gaps != 0);
}

}  // namespace
}  // namespace etwlens::storage
