// The memory that triage of a sparse kernel dump of 8 GB takes. It is a program of its own because the peak is the
// process's.
#include <algorithm>
#include <random>

#include <fmt/core.h>

#include "storage/queries/dump/report.h"
#include "tests/bench/report.h"
#include "tests/support/made_up_dumps.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::bench {
namespace {

constexpr uint64_t kSparseBytes = uint64_t{8} << 30;
constexpr uint64_t kDenseBytes = uint64_t{128} << 20;

enum class Filling : uint8_t { kZeros, kNoise };

void triage(Report& report, const std::string& how, uint32_t build, Filling filling) {
  const uint64_t bytes = (filling == Filling::kZeros ? kSparseBytes : kDenseBytes) * report.scale();
  writers::KernelDumpSpec spec = testing::made_up_watchdog();
  spec.os_build = build;
  spec.blank_pages = bytes / dump::kPageSize;
  testing::TestStore store;
  os::TempFile upload(store->scratch_folder());
  upload.append(writers::write_kernel_dump(spec));
  ByteBuffer piece(1 << 20);
  if (filling == Filling::kNoise)
    std::ranges::generate(piece, std::independent_bits_engine<std::mt19937, 8, uint16_t>(1));
  for (uint64_t done = 0; done < bytes; done += piece.size()) upload.append(piece);

  storage::TraceInfo trace;
  std::vector<storage::Finding> findings;
  const auto import_and_find = [&] {
    trace = storage::import_upload(store.store(), upload, {.name = "large"}, store.progress());
    storage::TraceReader reader = store.read();
    findings = storage::kDumpQuestion.find(reader, {});
  };
  fmt::print("\nA dump of {} MB\n", bytes >> 20);
  report.measure(
      1, {{.name = how, .work = {spec.blank_pages, "pages"}, .action = import_and_find, .uses_up_its_input = true}});
  report.require(trace.events == testing::kDumpEvents, "every event is stored");
  report.require(findings.size() == 2, "the crash and the sleeping processors are found");
  if (filling == Filling::kZeros) report.at_most("on disk", static_cast<double>(trace.bytes) / 1e6, 10, "MB");
  report.at_most("peak memory", peak_memory_mb(), 300, "MB");
}

int run(Report report) {
  triage(report, "zeros, through the logger list", writers::KernelDumpSpec().layout_build, Filling::kZeros);
  triage(report, "zeros, scanned page by page", testing::kUnknownBuild, Filling::kZeros);
  triage(report, "noise, scanned page by page", testing::kUnknownBuild, Filling::kNoise);
  return report.exit_status();
}

}  // namespace
}  // namespace etwlens::bench

int main(int argc, char** argv) {
  return etwlens::bench::run({argc, argv});
}
