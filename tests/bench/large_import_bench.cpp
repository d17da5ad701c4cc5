// The memory that importing a made-up .etl file of 2 GB takes. It is a program of its own because the peak is the
// process's.
#include <fmt/core.h>

#include "decoder/writers/etl_writer.h"
#include "storage/os/file.h"
#include "tests/bench/report.h"
#include "tests/support/storage/made_up_machine.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::bench {
namespace {

constexpr uint64_t kFileBytes = uint64_t{2} << 30;

// Gives the number of records, the header too.
uint64_t write_large_file(const std::string& path) {
  os::OutputFile file(path);
  // The first buffer comes again at the end; without that the file reads as one that is still being recorded.
  writers::EtlWriter writer({.cpus = 16, .buffer_size = 1 << 20}, [&file](uint64_t offset, Bytes buffer) {
    if (offset == file.size()) file.append(buffer);
  });
  testing::MadeUpMachine machine(1, {.distinct_stacks = 2'000'000});
  uint64_t count = 1;
  for (; file.size() < kFileBytes; ++count) writer.write(machine.next());
  writer.finish();
  return count;
}

int run() {
  const testing::TempFolder folder;
  const uint64_t count = write_large_file(folder.file("large.etl"));
  testing::TestStore store;
  storage::TraceInfo trace;
  const double ms = best_cpu_ms(1, {[&] {
                                  trace = storage::import_file(store.store(), os::InputFile(folder.file("large.etl")),
                                                               {.name = "large"}, store.progress());
                                }})[0];
  Report report;
  fmt::print("\nA made-up file of 2 GB: {} events\n", count);
  report.require(store.sql("SELECT sum(count) FROM event_types") == std::to_string(count), "every event is stored");
  Report::figure("import", ms / 1000, "CPU s");
  Report::figure("on disk", static_cast<double>(trace.bytes) / static_cast<double>(count), "B/event");
  report.at_most("peak memory, with a first query", peak_memory_mb(), 300, "MB");
  return report.exit_status();
}

}  // namespace
}  // namespace etwlens::bench

int main() {
  return etwlens::bench::run();
}
