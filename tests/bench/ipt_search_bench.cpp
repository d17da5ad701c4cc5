// What it costs to search and total 10,000 ProcessorTrace events of 4 KB.
#include <chrono>

#include <fmt/core.h>

#include "decoder/base/parallel.h"
#include "decoder/writers/kernel_events.h"
#include "service/demo/ledger_driver.h"
#include "storage/ingest/trace_writer.h"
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

void write_traced_calls(storage::TraceWriter& writer, int count) {
  int items = 1;
  while (ledger::record({.items = items, .is_timed = false}).size() < kRingBytes) items += 10;
  const ByteBuffer file = ledger::image_file();
  const writers::Image driver{.path = std::string(ledger::kImageName),
                              .base = ledger::kBase,
                              .size = pe::PeFile(file).size_of_image(),
                              .time_stamp = ledger::kLinkTime};
  writer.add(image_id({0}, driver));
  writer.add(image_pdb({0}, driver, {std::string(ledger::kPdbName), ledger::kPdbGuid}));
  writer.add(image(writers::Life::kRundownStart, {0}, driver));
  for (int event = 1; event <= count; ++event) {
    const std::optional<int> bad_item = event == kFailingEvent ? std::optional(items - 1) : std::nullopt;
    const ByteBuffer ring = ledger::record({items, bad_item, event % items, false});
    const ipt::Payload payload{event, 8, 12, kKernelRingOf8Kb, static_cast<uint32_t>(ring.size()), ring};
    writer.add(writers::OwnedEvent({event}, ipt::processor_trace_type(), payload.serialize()));
  }
}

void add_traced_calls(testing::TestStore& store, int count) {
  store->add_trace({"bench", "etl"}, {.pointer_size = 8}, [count](storage::TraceWriter& writer) {
    write_traced_calls(writer, count);
    return RecordingOutcome{};
  });
  store->artifacts().add(std::string(ledger::kImageName), ledger::image_file());
  store->artifacts().add(std::string(ledger::kPdbName), ledger::pdb_file());
}

// Returns how many processors the work kept busy.
double time_ipt_work(const Report& report, testing::TestStore& store, const std::string& name,
                     const std::function<void(storage::IptSource&, storage::IptEventScan&)>& work) {
  const auto ask = [&] {
    storage::TraceReader reader = store.read();
    storage::IptSource source(store.store(), reader);
    storage::IptEventScan scan(reader, {});
    work(source, scan);
  };
  double busy = 0;
  const auto ask_and_time = [&] {
    const auto began = std::chrono::steady_clock::now();
    const double cpu_ms = best_cpu_ms(1, {ask})[0];
    busy = cpu_ms / std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - began).count();
  };
  report.measure(1, {{name, {kEvents * report.scale(), "events"}, ask_and_time}});
  return busy;
}

void check_ipt_search(Report& report) {
  testing::TestStore store;
  const uint64_t events = kEvents * report.scale();
  add_traced_calls(store, static_cast<int>(events));
  fmt::print("\n{} made-up events of 4 KB, on {} processors\n", events, worker_count());
  const double busy = time_ipt_work(report, store, "search for a function", [&](auto& source, auto& scan) {
    const storage::IptSearch search = search_ipt(source, scan, "ledger!LedgerRejectOrder", kEvents);
    report.require(search.events.size() == 1 && search.effort.events == events && search.effort.incomplete == 0,
                   "the one failure is found");
  });
  for (const bool by_branch : {false, true}) {
    time_ipt_work(report, store, by_branch ? "totals by branch" : "totals by function", [&](auto& source, auto& scan) {
      const storage::IptTotals totals = ipt_totals(source, scan, {.by_branch = by_branch, .rarest_first = true});
      report.require(totals.rows.at(0).events == 1, "the rarest code ran once");
    });
  }
  report.at_least("of all processors, the search used", 100 * busy / static_cast<double>(worker_count()), 70, "%");
  report.at_most("peak memory, with making the trace", peak_memory_mb(), 300, "MB");
}

}  // namespace
}  // namespace etwlens::bench

int main(int argc, char** argv) {
  etwlens::bench::Report report(argc, argv);
  etwlens::bench::check_ipt_search(report);
  return report.exit_status();
}
