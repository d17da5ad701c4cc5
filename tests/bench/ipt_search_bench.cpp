// What it costs to search and total 10,000 ProcessorTrace events of 4 KB.
#include <chrono>

#include <fmt/core.h>

#include "decoder/base/parallel.h"
#include "decoder/writers/kernel_events.h"
#include "service/demo/ledger_driver.h"
#include "storage/os/process.h"
#include "storage/queries/ipt/search.h"
#include "storage/queries/ipt/totals.h"
#include "tests/bench/report.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::bench {
namespace {

namespace ledger = demo::ledger;

constexpr int kEvents = 10'000;
constexpr int kFailingEvent = 7777;
constexpr size_t kRingBytes = 4096;
constexpr uint64_t kKernelRingOf8Kb = 0x0101'0001;  // so that a trace of 4 KB has not wrapped

void add_traced_calls(testing::TestStore& store) {
  int items = 1;
  while (ledger::record({.items = items, .is_timed = false}).size() < kRingBytes) items += 10;
  const ByteBuffer file = ledger::image_file();
  const writers::Image driver{.path = std::string(ledger::kImageName),
                              .base = ledger::kBase,
                              .size = pe::PeFile(file).size_of_image(),
                              .time_stamp = ledger::kLinkTime};
  std::vector<writers::OwnedEvent> events = {image_id({0}, driver),
                                             image_pdb({0}, driver, {std::string(ledger::kPdbName), ledger::kPdbGuid}),
                                             image(writers::Life::kRundownStart, {0}, driver)};
  for (int event = 1; event <= kEvents; ++event) {
    const std::optional<int> bad_item = event == kFailingEvent ? std::optional(items - 1) : std::nullopt;
    const ByteBuffer ring = ledger::record({items, bad_item, event % items, false});
    const ipt::Payload payload{event, 8, 12, kKernelRingOf8Kb, static_cast<uint32_t>(ring.size()), ring};
    events.push_back({{event}, ipt::processor_trace_type(), payload.serialize()});
  }
  store.add(events);
  store->artifacts().add(std::string(ledger::kImageName), file);
  store->artifacts().add(std::string(ledger::kPdbName), ledger::pdb_file());
}

// Returns how many processors the work kept busy.
double time_ipt_work(testing::TestStore& store, std::string_view name,
                     const std::function<void(storage::IptSource&, storage::IptEventScan&)>& work) {
  const auto began = std::chrono::steady_clock::now();
  const double cpu_ms = best_cpu_ms(1, {[&] {
                                      storage::TraceReader reader = store.read();
                                      storage::IptSource source(store.store(), reader);
                                      storage::IptEventScan scan(reader, {});
                                      work(source, scan);
                                    }})
                            .front();
  const std::chrono::duration<double, std::milli> wall = std::chrono::steady_clock::now() - began;
  Report::figure(name, cpu_ms, "CPU ms");
  return cpu_ms / wall.count();
}

void check_ipt_search(Report& report) {
  testing::TestStore store;
  add_traced_calls(store);
  fmt::print("\n{} made-up events of 4 KB, on {} processors\n", kEvents, worker_count());
  const double busy = time_ipt_work(store, "search for a function", [&](auto& source, auto& scan) {
    const storage::IptSearch search = search_ipt(source, scan, "ledger!LedgerRejectOrder", kEvents);
    report.require(search.events.size() == 1 && search.effort.events == kEvents && search.effort.incomplete == 0,
                   "the one failure is found");
  });
  for (const bool by_branch : {false, true}) {
    time_ipt_work(store, by_branch ? "totals by branch" : "totals by function", [&](auto& source, auto& scan) {
      const storage::IptTotals totals = ipt_totals(source, scan, {.by_branch = by_branch, .rarest_first = true});
      report.require(totals.rows.at(0).events == 1, "the rarest code ran once");
    });
  }
  report.at_least("of all processors, the search used", 100 * busy / static_cast<double>(worker_count()), 70, "%");
  report.at_most("peak memory, with making the trace", static_cast<double>(os::process_usage().peak_memory_bytes) / 1e6,
                 300, "MB");
}

}  // namespace
}  // namespace etwlens::bench

int main() {
  etwlens::bench::Report report;
  etwlens::bench::check_ipt_search(report);
  return report.exit_status();
}
