#include <map>
#include <random>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "storage/queries/cpu/disassembly.h"
#include "storage/queries/cpu/questions.h"
#include "storage/queries/cpu/sample_sources.h"
#include "storage/queries/cpu/usage.h"
#include "tests/storage/queries/cpu/cpu_machine.h"
#include "tests/support/errors.h"
#include "tests/support/shared_data.h"

namespace etwlens::storage {
namespace {

using testing::CpuMachine;
using writers::Life;

// "name self/total" for each row.
std::string top_of(TraceReader& reader, CpuGroup group, const CpuQuery& query = {}, CpuOrder order = CpuOrder::kSelf) {
  CpuView view(reader, query, group);
  std::string text;
  for (const cpu::Tally& row : rank_cpu_labels(view.profile(), order, query.baseline_scale())) {
    text += fmt::format("{}{} {}/{}", text.empty() ? "" : ", ", view.describe(row.label).name, row.self.amount,
                        row.total.amount);
  }
  return text;
}

TEST_CASE_FIXTURE(CpuMachine, "samples rank by process, thread, module and function without symbols") {
  for (const int64_t time : {10, 20, 30}) add_sample({time}, 11, {kApp + 0x10, kApp + 0x20});
  for (const int64_t time : {40, 50}) add_sample({time}, 12, {kKernel + 0x30, kApp + 0x20});
  add({writers::sample({60, 1}, 21, 0x5000), writers::sample({70, 1}, 0, kKernel + 0x40)});
  TraceReader reader = read();

  CHECK(top_of(reader, CpuGroup::kProcess) == "app.exe (10) 5/5, other.exe (20) 1/1");
  CHECK(top_of(reader, CpuGroup::kThread, {.filter = {.pid = 10}}) ==
        "app.exe (10) thread 11 3/3, app.exe (10) thread 12 worker 2/2");
  CHECK(top_of(reader, CpuGroup::kModule) == "app.exe 3/5, kernel.exe 2/2, [no module] 1/1");
  CHECK(top_of(reader, CpuGroup::kFunction) == "app+0x10 3/3, kernel+0x30 2/2, 0x5000 1/1, app+0x20 0/5");
  CHECK(top_of(reader, CpuGroup::kModule, {.filter = {.range = ticks(50, 71), .cpu = 1}, .with_idle = true}) ==
        "[no module] 1/1, kernel.exe 1/1");

  const CpuView view(reader, {}, CpuGroup::kFunction);
  CHECK(view.summary().counts.events == 7);
  CHECK(view.summary().counts.idle == 1);
  CHECK(view.summary().counts.without_stack == 1);
  CHECK(view.summary().unnamed_modules.at(0).module->name == "app.exe");
  CHECK(view.describe(view.find("APP+0x20")).name == "app+0x20");
  CHECK(testing::error_from([&view] { view.find("app+0x21"); }).code() == ErrorCode::kNotFound);
}

TEST_CASE_FIXTURE(CpuMachine, "the sampled instruction is innermost, whatever its stack begins with") {
  add({writers::sample({10}, 11, kApp + 1), writers::sample({20}, 11, kApp + 1)});
  add_stack({10}, 11, {kKernel + 9, kApp + 1, kApp + 2});
  add_stack({20}, 11, {kApp + 2});
  TraceReader reader = read();
  CHECK(top_of(reader, CpuGroup::kInstruction) == "app+0x1 2/2, app+0x2 0/2");
}

TEST_CASE_FIXTURE(CpuMachine, "equal addresses are told apart when a pid or a base is used again") {
  const writers::Image first{10, "C:\\first.dll", 0x1000'0000, kImageSize};
  add({image(Life::kStart, {5}, first), image(Life::kEnd, {15}, first),
       image(Life::kStart, {16}, {10, "C:\\second.dll", first.base, kImageSize}),
       process(Life::kEnd, {40}, {10, "app.exe"}), process(Life::kStart, {41}, {10, "next.exe"}),
       thread(Life::kEnd, {39}, {10, 11}), thread(Life::kStart, {42}, {10, 11})});
  for (const int64_t time : {10, 20, 21, 50, 51, 52, 53}) add_sample({time}, 11, {first.base + 1});
  TraceReader reader = read();
  CHECK(top_of(reader, CpuGroup::kModule) == "[no module] 4/4, second.dll 2/2, first.dll 1/1");
  CHECK(top_of(reader, CpuGroup::kProcess) == "next.exe (10) 4/4, app.exe (10) 3/3");
}

TEST_CASE_FIXTURE(CpuMachine, "modules that touch or overlap are told apart at their edges") {
  constexpr uint64_t kBase = 0x1000'0000;
  add({image(Life::kStart, {1}, {10, "C:\\outer.dll", kBase, 0x3000}),
       image(Life::kStart, {2}, {10, "C:\\inner.dll", kBase + 0x1000, 0x1000})});
  int64_t time = 10;
  for (const int offset : {-1, 0, 0xFFF, 0x1000, 0x1FFF, 0x2000, 0x2FFF, 0x3000, 0x1800}) {
    add_sample({++time}, 11, {kBase + static_cast<uint64_t>(offset)});
  }
  TraceReader reader = read();
  CHECK(top_of(reader, CpuGroup::kModule) == "outer.dll 4/4, inner.dll 3/3, [no module] 2/2");
}

TEST_CASE_FIXTURE(CpuMachine, "a view goes on with another reader") {
  for (int64_t time = 1; time <= 100; ++time) add_sample({time}, 11, {kApp + 0x10});
  std::optional<CpuView> view;
  {
    TraceReader first = read();
    view.emplace(first, CpuQuery(), CpuGroup::kFunction);
  }
  TraceReader second = read();
  view->use_reader(second);
  CHECK(view->profile().stacks.at(0).weight.amount == 100);
  CHECK(view->describe(view->find("app+0x10")).module->name == "app.exe");
}

TEST_CASE_FIXTURE(CpuMachine, "a baseline is scaled to the range's length") {
  for (const int64_t time : {10, 20, 30, 40, 50, 60, 210, 220, 230}) add_sample({time}, 11, {kApp + 1});
  for (const int64_t time : {70, 80}) add_sample({time}, 11, {kApp + 2});
  add_sample({240}, 11, {kApp + 3});
  TraceReader reader = read();
  const CpuQuery query{.filter = {.range = ticks(200, 300)}, .baseline = ticks(0, 200)};
  CHECK(query.baseline_scale() == 0.5);
  CHECK(top_of(reader, CpuGroup::kFunction, query, CpuOrder::kSelfChange) == "app+0x3 1/1, app+0x1 3/3, app+0x2 0/0");
}

TEST_CASE_FIXTURE(CpuMachine, "each hardware counter has a profile of its own") {
  add({writers::sampling_start({1}, 10, 4096, "CacheMisses"), writers::counter_sample({10}, 11, kApp + 1, 10),
       writers::counter_sample({20}, 11, kApp + 2, 11), writers::sample({30}, 11, kApp + 3)});
  add_stack({10}, 11, {kApp + 1, kApp + 9});
  TraceReader reader = read();
  CHECK(top_of(reader, CpuGroup::kFunction, {.source = find_sample_source(reader, "cachemisses")}) ==
        "app+0x1 1/1, app+0x9 0/1");
  CHECK(top_of(reader, CpuGroup::kFunction, {.source = find_sample_source(reader, "11")}) == "app+0x2 1/1");
  CHECK(top_of(reader, CpuGroup::kFunction) == "app+0x3 1/1");
  CHECK(sample_sources(reader, {}).size() == 3);
  CHECK(testing::error_from([&reader] { find_sample_source(reader, "Cycles"); }).code() == ErrorCode::kNotFound);
  CHECK(store.sql("SELECT source, symbol FROM cpu_samples WHERE ts >= 2000 ORDER BY ts") == "11|app+0x2; 0|app+0x3");
}

TEST_CASE_FIXTURE(CpuMachine, "without its image, a disassembly lists the sampled addresses and says why") {
  add_sample({10}, 11, {kApp + 0x1010, kApp + 0x3000});
  add_sample({20}, 11, {kKernel + 1, kApp + 0x1020});
  add_sample({30}, 21, {0x5000});
  TraceReader reader = read();
  const CpuDisassembly listing = disassemble_cpu_function(reader, {}, "app+0x1010");
  CHECK_FALSE(listing.missing_image.value().remedy.empty());
  REQUIRE(listing.instructions.size() == 2);
  CHECK(listing.instructions[0].self.amount == 1);
  CHECK(listing.instructions[1].self.amount == 0);
  CHECK(listing.instructions[1].total.amount == 1);
  CHECK(testing::error_from([&reader] { disassemble_cpu_function(reader, {}, "0x5000"); }).code() ==
        ErrorCode::kConflict);
}

TEST_CASE_FIXTURE(CpuMachine, "use over time is the same from summaries as from events") {
  constexpr int64_t kSamples = 5 * kMaxChunkEvents;
  add({writers::sampling_start({0}, 0, 10, "Timer"), thread(Life::kEnd, {99'995}, {10, 12}),
       thread(Life::kStart, {99'996}, {20, 12})});
  std::mt19937 random(3);
  std::map<uint32_t, uint64_t> busy_by_pid;
  for (int64_t time = 10; time <= 10 * kSamples; time += 10) {
    const uint32_t tid = std::array{0U, 11U, 12U, 21U}[random() % 4];
    add({writers::sample({time}, tid, kApp)});
    busy_by_pid[tid == 12 && time > 99'996 ? 20 : tid / 10 * 10] += 10 * kTick;
  }
  TraceReader reader = read();
  const Buckets buckets(reader.info().span(), 2);
  const CpuUsage usage = cpu_usage(reader, {}, buckets, UsageEvidence::kSamples, ScheduleGroup::kProcess);
  REQUIRE(usage.series.size() == 2);
  for (const CpuUsage::Series& series : usage.series) CHECK(series.total == busy_by_pid[series.key.owner.pid]);
  CHECK(usage.busy == cpu_usage(reader, {.cpu = 0}, buckets, UsageEvidence::kSamples, ScheduleGroup::kProcess).busy);
}

TEST_CASE_FIXTURE(CpuMachine, "the findings name a saturated machine and the process that kept it so") {
  constexpr int64_t kPeriod = 100'000;
  add({writers::sampling_start({0}, 0, kPeriod, "Timer")});
  for (int64_t tick = 0; tick < 500; ++tick) {
    const bool is_busy = tick >= 100 && tick < 300;
    add({writers::sample({tick * kPeriod, 0}, is_busy ? 11 : 0, kApp),
         writers::sample({tick * kPeriod, 1}, is_busy ? 12 : 0, kApp)});
  }
  TraceReader reader = read();
  const std::vector<Finding> findings = kCpuSamplesQuestion.find(reader, {});
  REQUIRE(findings.size() == 3);
  CHECK(findings[0].kind == "cpu_saturated");
  CHECK(std::abs(findings[0].range.from - kNanosPerSecond) < kNanosPerSecond / 5);
  CHECK(testing::contains(findings[1].text, "app.exe (10) used at least 70 % of a processor"));
  CHECK(testing::contains(findings[2].text, "about 4.00 s, 100 %"));
  CHECK(kCpuSamplesQuestion.find(reader, ticks(0, 50 * kPeriod)).empty());
}

TEST_CASE("the load of each second passes quickly over a century without samples") {
  constexpr int64_t kTicksPerSecond = 10'000'000;
  constexpr int64_t kCentury = 3'155'760'000;
  testing::TestStore store;
  std::vector<writers::OwnedEvent> events;
  for (const int64_t second : {int64_t{0}, int64_t{20'000}, kCentury / 3, kCentury})
    events.push_back(writers::sample({second * kTicksPerSecond + 1}, 12, 0x1000));
  store.add(events);
  CHECK(store.sql("SELECT ts / 1000000000 FROM cpu_load", "latest", {}) == "0; 20000; 1051920000; 3155760000");
}

struct RealSamples {
  std::string file;
  uint64_t samples;
  uint64_t idle;
  uint64_t with_stack;
  std::string top;
  std::string by_cpu;
};

// Counted by an independent reader. PerfView's own count for the first file, 6,320, is its samples less the idle ones.
// That reader counts a time and a thread once, though 26 times in the second file two samples share both.
TEST_CASE("real traces have the samples that another reader counts") {
  const std::vector<RealSamples> files = {
      {"perfview-net.4.5.2.x64.etl", 79'528, 73'313 - 105, 6318,
       "Idle (0) 73313/73313, Test.x64.exe (3676) 5129/5129, PerfView.exe (3988) 356/356, MsMpEng.exe (1632) 283/283, "
       "dwm.exe (980) 132/132, svchost.exe (1104) 104/104",
       "9946; 9951; 9910; 9937; 9952; 9948; 9944; 9940"},
      {"perfview-net.4.5.x86.etl", 16'865, 12'201 - 190, 16'658 + 26,
       "Idle (0) 12201/12201, test.exe (1980) 2931/2931, PerfView.exe (3884) 642/642, PerfView.exe (1876) 281/281, "
       "svchost.exe (740) 214/214, MsMpEng.exe (896) 145/145",
       "4232; 4270; 4155; 4208"},
      {"filtrace-etw.etl", 755, 0, 754,
       "unknown process (9144) 607/607, HotLoopBench-Job-IXTYWS-1.exe (40356) 139/139, conhost.exe (48348) 9/9"}};
  for (const RealSamples& want : files) {
    CAPTURE(want.file);
    const std::optional<ByteBuffer> file = testing::shared_data("etl/" + want.file);
    if (!file) continue;
    testing::TestStore store;
    TraceReader reader = store.read(store.import(*file).id);
    const CpuSummary summary = CpuView(reader, {.with_idle = true}, CpuGroup::kModule).summary();
    CHECK(summary.counts.events == want.samples);
    CHECK(summary.counts.idle == want.idle);
    CHECK(summary.counts.events - summary.counts.without_stack == want.with_stack);
    CHECK((summary.counts.incomplete_stacks != 0) == (want.file == "filtrace-etw.etl"));
    const std::string top = top_of(reader, CpuGroup::kProcess, {.with_idle = true});
    CHECK(top.substr(0, want.top.size()) == want.top);
    CHECK(std::ranges::count(top, '(') == std::ranges::count(top, '/'));  // every row has a pid
    if (!want.by_cpu.empty()) CHECK(store.sql("SELECT count(*) FROM cpu_samples GROUP BY cpu") == want.by_cpu);
  }
}

}  // namespace
}  // namespace etwlens::storage
