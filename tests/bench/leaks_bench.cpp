// How often the verdicts are right on made-up heaps, and what judging large ones costs.
// A larger size multiplies the snapshots, which must not add to the memory.
#include <fmt/core.h>

#include "decoder/writers/heap_writer.h"
#include "storage/queries/heap/leaks.h"
#include "tests/bench/report.h"
#include "tests/support/simulated_heap.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::bench {
namespace {

constexpr uint32_t kSeries = 1000;
constexpr uint64_t kSnapshots = 5;
constexpr uint64_t kBlocks = 2'000'000;
constexpr uint64_t kStacks = 2000;
constexpr uint64_t kLeakingStack = 1;

void check_accuracy(Report& report) {
  const testing::Accuracy accuracy = testing::measure_accuracy(1, kSeries);
  fmt::print("\nCalled leaking, in {} made-up series\n", kSeries);
  for (const auto& [behaviour, tally] : accuracy.by_behaviour) Report::figure(behaviour, tally.percent(), "%");
  Report::figure("leaks that no swinging churn of their size masks", accuracy.unmasked.percent(), "%");
  Report::figure("masked leaks of less than one swing", accuracy.masked_by_swings[0].percent(), "%");
  Report::figure("masked leaks of one to two swings", accuracy.masked_by_swings[1].percent(), "%");
  Report::figure("masked leaks of more", accuracy.masked_by_swings[2].percent(), "%");
  report.at_least("planted leaks", accuracy.planted.percent(), 99, "%");
  report.at_most("other stacks", accuracy.innocent.percent(), 1, "%");
}

// One stack leaks, and a quarter of the other blocks change their size from one snapshot to the next.
ByteBuffer large_stream(uint64_t blocks, uint64_t snapshot) {
  std::vector<writers::HeapStack> stacks;
  for (uint64_t id = 1; id <= kStacks; ++id) stacks.push_back({id, std::vector<uint64_t>(20, 0x40'0000 + id)});
  std::vector<writers::HeapContent> heaps(1);
  for (uint64_t index = 0; index < blocks + 100 * snapshot; ++index) {
    const uint64_t mixed = index * 0x9E37'79B9'7F4A'7C15 >> 32;
    const uint64_t stack = index < blocks ? kLeakingStack + 1 + mixed % (kStacks - 1) : kLeakingStack;
    const bool churns = index < blocks && index % 4 == 0;
    heaps[0].blocks.push_back({0x1'0000'0000 + index * 256, 16 + mixed % 200 + (churns ? snapshot : 0), stack});
  }
  return writers::write_heap_stream(stacks, heaps).bytes;
}

void check_cost(Report& report) {
  testing::TestStore store;
  storage::HeapCatalog& heaps = store->heaps();
  const uint64_t snapshots = kSnapshots * report.scale();
  bool is_right = true;
  const auto judging = [&](uint64_t blocks) {
    std::vector<storage::SnapshotInfo> series;
    series.reserve(snapshots);
    for (uint64_t snapshot = 0; snapshot < snapshots; ++snapshot) {
      series.push_back(heaps.list(store.import(large_stream(blocks, snapshot)).id, store.progress())->at(0));
    }
    return [&, series] {
      const storage::HeapLeaks leaks = find_leaks(heaps, series, storage::Incomplete::kRefuse, store.progress());
      is_right &= leaks.findings.stacks.at(0).judgement.verdict == heap::Verdict::kLeaking &&
                  leaks.findings.stacks.at(1).judgement.verdict != heap::Verdict::kLeaking;
    };
  };
  fmt::print("\n{} made-up snapshots of {} blocks\n", snapshots, kBlocks);
  std::vector<Job> jobs = {{"verdicts, from the store", {snapshots * kBlocks, "blocks"}, judging(kBlocks)}};
  if (report.is_usual_size()) jobs.push_back({.action = judging(kBlocks / 10)});
  const std::vector<double> ms = report.measure(3, jobs);
  report.require(is_right, "the one leak is named");
  if (report.is_usual_size()) report.at_most("against a tenth of the blocks", ms[0] / ms[1], 12, "times");
  report.at_most("peak memory, with the imports", peak_memory_mb(), 600, "MB");
}

}  // namespace
}  // namespace etwlens::bench

int main(int argc, char** argv) {
  etwlens::bench::Report report(argc, argv);
  if (report.is_usual_size()) etwlens::bench::check_accuracy(report);
  etwlens::bench::check_cost(report);
  return report.exit_status();
}
