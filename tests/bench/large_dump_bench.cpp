// The memory that triage of a sparse kernel dump of 8 GB takes. It is a program of its own because the peak is the
// process's.
#include <fmt/core.h>

#include "storage/os/process.h"
#include "storage/queries/dump/report.h"
#include "tests/bench/report.h"
#include "tests/support/made_up_dumps.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::bench {
namespace {

constexpr uint64_t kBlankBytes = uint64_t{8} << 30;

void triage(Report& report, uint32_t build, std::string_view how) {
  writers::KernelDumpSpec spec = testing::made_up_watchdog();
  spec.os_build = build;
  spec.blank_pages = kBlankBytes / dump::kPageSize;
  testing::TestStore store;
  os::TempFile upload(store->scratch_folder());
  upload.append(writers::write_kernel_dump(spec));
  const ByteBuffer zeros(1 << 20);
  for (uint64_t done = 0; done < kBlankBytes; done += zeros.size()) upload.append(zeros);

  storage::TraceInfo trace;
  std::vector<storage::Finding> findings;
  const double ms =
      best_cpu_ms(1, {[&] {
                    trace = storage::import_upload(store.store(), upload, {.name = "large"}, store.progress());
                    storage::TraceReader reader = store.read();
                    findings = storage::kDumpQuestion.find(reader, {});
                  }})[0];
  fmt::print("\nA sparse dump of 8 GB, {}\n", how);
  report.require(trace.events == testing::kDumpEvents, "every event is stored");
  report.require(findings.size() == 2, "the crash and the sleeping processors are found");
  Report::figure("import and findings", ms, "CPU ms");
  report.at_most("on disk", static_cast<double>(trace.bytes) / 1e6, 10, "MB");
  report.at_most("peak memory", static_cast<double>(os::process_usage().peak_memory_bytes) / 1e6, 300, "MB");
}

int run() {
  Report report;
  triage(report, writers::KernelDumpSpec().layout_build, "through the logger list");
  triage(report, testing::kUnknownBuild, "scanned page by page");
  return report.exit_status();
}

}  // namespace
}  // namespace etwlens::bench

int main() {
  return etwlens::bench::run();
}
