#include <array>

#include <doctest/doctest.h>

#include "decoder/heap/blame.h"
#include "decoder/heap/groups.h"
#include "tests/support/errors.h"
#include "tests/support/simulated_heap.h"

namespace etwlens::heap {
namespace {

using testing::contains;

// Blocks of one size in the slots from `first` up to `end`.
struct Run {
  uint64_t first;
  uint64_t end;
  uint64_t size = 32;
};
using Runs = std::vector<Run>;

void allocate(Snapshot& snapshot, StackIndex stack, const Runs& runs) {
  snapshot.heaps.resize(1);
  snapshot.usage.resize(snapshot.stacks.size());
  for (const Run& run : runs) {
    for (uint64_t slot = run.first; slot < run.end; ++slot) {
      snapshot.heaps[0].blocks.emplace_back(slot << 20, run.size, stack);
      snapshot.usage[stack] += {1, static_cast<int64_t>(run.size)};
    }
  }
}

struct Judged {
  explicit Judged(std::vector<Snapshot> series, bool with_blocks = true) : snapshots(std::move(series)) {
    std::vector<const Snapshot*> pointers;
    pointers.reserve(snapshots.size());
    for (const Snapshot& snapshot : snapshots) pointers.push_back(&snapshot);
    const BlockLoader load = [this](size_t index) { return snapshots[index].heaps; };
    findings = judge_series(pointers, with_blocks ? load : nullptr, Progress());
    report = report_of(pointers, findings);
  }

  std::vector<Snapshot> snapshots;
  Findings findings;
  Report report;
};

Finding finding_on(const std::vector<Runs>& series, bool with_blocks = true) {
  std::vector<Snapshot> snapshots(series.size());
  for (size_t index = 0; index < series.size(); ++index) {
    allocate(snapshots[index], snapshots[index].stacks.add(std::array{uint64_t{0x10}}), series[index]);
  }
  return Judged(std::move(snapshots), with_blocks).findings.stacks.at(0);
}

std::string verdict_on(const std::vector<Runs>& series) {
  return std::string(name_of(finding_on(series).judgement.verdict));
}

// As an allocator gives them that always takes the lowest free address.
std::string verdict_on_counts(const std::vector<uint64_t>& counts, bool with_blocks = true) {
  std::vector<Runs> series;
  series.reserve(counts.size());
  for (const uint64_t count : counts) series.push_back({{0, count}});
  return std::string(name_of(finding_on(series, with_blocks).judgement.verdict));
}

// "module!function", or "module" without symbols.
std::vector<Frame> frames_named(const std::vector<std::string>& names) {
  std::vector<Frame> frames;
  for (const std::string& name : names) {
    const size_t bang = name.find('!');
    frames.push_back({.address = 0x1010,
                      .module = name.substr(0, bang),
                      .function = bang == std::string::npos ? "" : name.substr(bang + 1),
                      .offset = 0x10});
  }
  return frames;
}

TEST_CASE("each kind of heap series gets its verdict") {
  CHECK(verdict_on_counts({1, 2, 3}) == "leaking");
  CHECK(verdict_on_counts({0, 5000, 5010, 5020, 5030}) == "leaking");
  CHECK(verdict_on_counts({0, 0, 0, 10, 20, 30}) == "leaking");
  CHECK(verdict_on_counts({0, 10, 20, 20, 30, 40, 40, 50, 60, 60}) == "leaking");
  CHECK(verdict_on_counts({10, 20, 30, 40, 40}) == "levelled_off");
  CHECK(verdict_on_counts({0, 1000, 1300, 1390, 1417, 1425}) == "levelled_off");
  CHECK(verdict_on_counts({10, 10, 10, 90}) == "levelled_off");
  CHECK(verdict_on_counts({7, 7, 7}) == "stable");
  CHECK(verdict_on_counts({10, 20, 30, 0}) == "released");
  CHECK(verdict_on({{{0, 50}}, {{50, 100}}, {{100, 150}}}) == "churn");
  CHECK(verdict_on({{{0, 1, 100}}, {{0, 1, 200}}, {{1, 2, 400}}}) == "growing_buffer");
  CHECK(verdict_on({{{0, 1, 100}}, {{0, 1, 200}}, {{1, 2, 400}}, {{1, 2, 400}}, {{1, 2, 400}}}) == "levelled_off");
}

TEST_CASE("the largest counts that a UMDH log may state do not overflow a verdict") {
  History history{.series = {Usage()}};
  for (int64_t step = 0; step < 256; ++step) {
    const int64_t blocks = (int64_t{1} << 55) + (step << 47);
    history.series.push_back({blocks, blocks});
  }
  CHECK(judge(history).verdict == Verdict::kLeaking);
}

TEST_CASE("two heap snapshots claim only growth") {
  CHECK(verdict_on_counts({1, 1000}) == "grew");
  CHECK(verdict_on_counts({5, 5}) == "unchanged");
  CHECK(verdict_on_counts({5, 0}) == "shrank");
}

TEST_CASE("reused addresses and long lives are not taken for a leak") {
  CHECK(verdict_on_counts({100, 300, 900, 500, 700}) == "churn");
  CHECK(verdict_on_counts({100, 200, 50, 400}) == "churn");
  CHECK(verdict_on({{{0, 30}}, {{10, 40}}, {{20, 50}}, {{30, 60}}, {{40, 70}}}) == "churn");
  CHECK(verdict_on({{{0, 10}}, {{10, 30}}, {{30, 60}}, {{60, 100}}, {{100, 150}}}) == "churn");
}

TEST_CASE("a leak beneath swinging load on the same addresses is found once it outgrows the swings") {
  CHECK(verdict_on_counts({100, 160, 130, 200, 190, 260, 240, 310, 300, 370}) == "leaking");
  CHECK(verdict_on_counts({100, 160, 110, 170, 120, 150, 130, 180, 105, 160}) == "churn");
  CHECK(verdict_on_counts({10, 20, 30, 40, 39}) == "levelled_off");
}

TEST_CASE("a slow leak is found and measured under churn, although the total falls") {
  std::vector<Runs> series;
  series.reserve(5);
  for (uint64_t step = 0; step < 5; ++step) {
    series.push_back({{0, 3 * step, 48}, {1000, 2000 - step * 100, 100 + step}});
  }
  const Finding finding = finding_on(series);
  CHECK(finding.judgement.verdict == Verdict::kLeaking);
  CHECK(finding.judgement.leaked_bytes == 12 * 48);
  CHECK(finding.history.survivors[2] == Usage{3, 3 * 48});
  CHECK(finding.usual_sizes.at(1).size == 48);
}

TEST_CASE("a slow leak is found beneath load that swings over the same addresses") {
  std::vector<Runs> series;
  for (const uint64_t load : {300, 120, 410, 90, 350, 200})
    series.push_back({{0, load}, {1000, 1000 + 5 * series.size()}});
  const Finding finding = finding_on(series);
  CHECK(finding.judgement.verdict == Verdict::kLeaking);
  CHECK(finding.judgement.leaked_bytes == 25 * 32);
}

TEST_CASE("without blocks a leak is a steady rise") {
  CHECK(verdict_on_counts({10, 20, 30}, false) == "leaking");
  CHECK(verdict_on_counts({10, 20, 20}, false) == "levelled_off");
  CHECK(verdict_on_counts({10, 50, 20, 60}, false) == "churn");
}

TEST_CASE("planted leaks are found on an allocator that reuses addresses") {
  const testing::Accuracy accuracy = testing::measure_accuracy(1, 18);
  CHECK(accuracy.unmasked.percent() >= 98);
  CHECK(accuracy.planted.percent() >= 90);
  CHECK(accuracy.innocent.percent() <= 2);
}

TEST_CASE("the headline is the first frame outside allocator code") {
  CHECK(headline_of(frames_named({"ntdll.dll", "ucrtbase.dll", "app.exe", "kernel32.dll"})) == 2);
  CHECK(headline_of(frames_named({"ntdll!x", "app!_malloc_base", "app!operator new", "app!std::vector<int>::resize",
                                  "app!allocate_order"})) == 4);
  CHECK(headline_of(frames_named({"ntdll!x", "combase!CoTaskMemAlloc", "combase!CCache::AddElement"})) == 2);
  CHECK(headline_of(frames_named({"ntdll.dll", "kernel32.dll"})) == 0);
  const std::vector<Frame> bare = {{.address = 0x7ffb33a16f2b}, {.address = 0x7ff6a1202011}};
  CHECK(headline_of(bare) == 1);
}

TEST_CASE("an RPC client's leak leads to the caller of the unmarshalling") {
  CHECK(headline_of(frames_named({"ntdll!RtlpAllocateHeapInternal", "fwpuclnt!MIDL_user_allocate",
                                  "RPCRT4!NdrSafeAllocate", "RPCRT4!NdrClientCall3", "fwpuclnt!FwpmNetEventEnum5"})) ==
        4);
  CHECK(headline_of(frames_named({"ntdll.dll", "fwpuclnt.dll", "RPCRT4.dll", "RPCRT4.dll", "fwpuclnt.dll"})) == 4);
  CHECK(headline_of(frames_named({"ntdll.dll", "server.exe", "RPCRT4.dll", "ntdll.dll"})) == 1);
}

TEST_CASE("a suppression names a frame by module, function, symbol or address") {
  const Frame frame = frames_named({"Cache.dll!load_table"}).front();
  for (const char* pattern :
       {"cache", "CACHE.DLL", "load_table", "cache!load_*", "*!*tab*", "cache!load_table+0x10", "0x1010"}) {
    CHECK_MESSAGE(matches(pattern, frame), pattern);
  }
  for (const char* pattern : {"cach", "load", "cache!*x", "load_table*table", "0x10"}) {
    CHECK_MESSAGE(!matches(pattern, frame), pattern);
  }
}

TEST_CASE("growth through OLE's allocator gets a hint about its cache, and growth that OLE only called does not") {
  for (const bool through_ole : {true, false}) {
    std::vector<Snapshot> series(3);
    for (uint64_t step = 0; step < series.size(); ++step) {
      Snapshot& snapshot = series[step];
      snapshot.modules = {{"ntdll.dll", 0x1000, 0x1000}, {"app.exe", 0x2000, 0x1000}, {"OLEAUT32.dll", 0x3000, 0x1000}};
      const auto frames =
          through_ole ? std::vector<uint64_t>{0x1010, 0x3010, 0x2010} : std::vector<uint64_t>{0x1010, 0x2010, 0x3010};
      allocate(snapshot, snapshot.stacks.add(frames), {{0, 10 * (step + 1)}});
    }
    const Judged judged(std::move(series));
    REQUIRE(judged.report.warnings.size() == (through_ole ? 1 : 0));
    if (through_ole) CHECK(contains(judged.report.warnings[0], "OANOCACHE=1"));
  }
}

TEST_CASE("rows and groups add up, with what has no stack and what is suppressed") {
  std::vector<Snapshot> series(3);
  for (uint64_t step = 0; step < series.size(); ++step) {
    Snapshot& snapshot = series[step];
    snapshot.modules = {{"ntdll.dll", 0x1000, 0x1000}, {"app.exe", 0x2000, 0x1000}, {"cache.dll", 0x3000, 0x1000}};
    allocate(snapshot, kNoStack, {{0, 100 * step}});
    allocate(snapshot, kUnknownStack, {{0, 1}});
    for (const uint64_t site : {0x2010, 0x2020, 0x3010}) {
      allocate(snapshot, snapshot.stacks.add(std::vector<uint64_t>{0x1010, site, 0x2500}), {{0, step}});
    }
  }
  Judged judged(std::move(series));
  Report& report = judged.report;
  CHECK(contains(report.warnings.at(0), "Most of the growth has no stack"));
  suppress(report, std::vector<std::string>{"cache.dll", "misspelt"}, Progress());
  CHECK(contains(report.warnings.at(1), "misspelt"));
  CHECK(report.rows.back().kind == RowKind::kSuppressed);
  CHECK(report.leaked_bytes() == 204 * 32);

  const auto outline = [&report](Grouping grouping) {
    std::string text;
    Usage sum;
    for (const Group& group : group_rows(report, grouping, Progress())) {
      text += std::string(group.depth, '>') + group.name + ' ';
      if (group.depth == 0) sum += group.growth();
    }
    CHECK(sum == report.growth());
    return text;
  };
  CHECK(outline(Grouping::kModule) == "[no stack] app.exe [unknown stack] [suppressed] ");
  CHECK(outline(Grouping::kFunction) == "[no stack] app+0x10 app+0x20 [unknown stack] [suppressed] ");
  CHECK(outline(Grouping::kTree) ==
        "[no stack] app+0x500 >app+0x10 >>ntdll+0x10 >app+0x20 >>ntdll+0x10 [unknown stack] [suppressed] ");
}

}  // namespace
}  // namespace etwlens::heap
