// Each analysis of 3.6 million made-up events, which must take at most 12 times as long as that of a tenth of them.
#include <string>

#include <fmt/core.h>

#include "decoder/writers/io_events.h"
#include "decoder/writers/kernel_events.h"
#include "decoder/writers/power_events.h"
#include "storage/ingest/trace_writer.h"
#include "storage/queries/interrupts/totals.h"
#include "storage/queries/io/flows.h"
#include "storage/queries/io/operation_totals.h"
#include "storage/queries/power/summary.h"
#include "storage/queries/power/timeline.h"
#include "tests/bench/report.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::bench {
namespace {

using storage::TraceReader;
using writers::At;
using Analysis = std::function<void(TraceReader& reader, storage::UnknownLayouts& unknown)>;

constexpr uint64_t kSteps = 300'000;
constexpr uint64_t kGrowth = 10;
constexpr double kMostSlowdown = 12;
constexpr int kAnalysisRounds = 5;
constexpr size_t kTimelineBuckets = 100;

constexpr uint16_t kBenchCpus = 4;
constexpr uint64_t kTicksPerStep = 1000;
// Each of these files and flows comes round again, as on a server.
constexpr uint64_t kDistinct = 1000;
constexpr uint64_t kDriverAddress = 0xFFFF'F800'0010'0000;

// One of everything. The file's key is named anew each time.
std::vector<writers::OwnedEvent> events_of_step(uint64_t step, uint64_t distinct) {
  const auto at = [step](uint64_t ticks) {
    return At{static_cast<int64_t>(step * kTicksPerStep + ticks), static_cast<uint16_t>(step % kBenchCpus)};
  };
  const uint64_t which = step % distinct;
  const std::string path = fmt::format(R"(\??\C:\MadeUp\{}.dat)", which);
  const writers::Request request{.tid = 20,
                                 .object = 1 + step % 16,
                                 .duration = static_cast<int64_t>(step * 7919 % 397),
                                 .bytes = 4096,
                                 .irp = 1,
                                 .name = "Value"};
  const writers::Connection connection{8, {{192, 0, 2, 1}, 443}, {{192, 0, 2, 2}, static_cast<uint16_t>(which)}};
  const auto state = static_cast<power::CState>(1 + step % 3);
  return {file_name(at(0), io::NameChange::kBegins, request.object, path),
          key_name(at(1), io::NameChange::kBegins, request.object, path),
          tcp(writers::Tcp::kSend, at(2), connection, 1000),
          file_request(writers::FileOperation::kRead, at(3), request),
          disk_request(writers::DiskOperation::kRead, at(4), request),
          hard_fault(at(5), request),
          key_request(writers::KeyOperation::kQueryValue, at(6), request),
          file_completion(at(7), request),
          routine_run(at(8), interrupts::Variety::kOrdinaryDpc, kDriverAddress + which, request.duration),
          file_name(at(500), io::NameChange::kEnds, request.object, path),
          writers::idle_enter(at(600), state),
          writers::idle_exit(at(900), state)};
}

Buckets whole_trace(const TraceReader& reader) {
  return {reader.info().span(), kTimelineBuckets};
}

class AnalysisBench {
 public:
  explicit AnalysisBench(const Report& report) : report_(report) {
    add_trace("large", steps_);
    if (report_.is_usual_size()) add_trace("small", steps_ / kGrowth);
  }

  int run() {
    fmt::print("\n{} made-up events\n", store_->trace("large").events);
    for (const char* table : {"network", "disk_io", "file_io", "hard_faults", "registry", "interrupts"}) {
      report_.require(store_.sql(fmt::format("SELECT count(*) FROM {}", table), "large") == std::to_string(steps_),
                      fmt::format("{} has a row for each step", table));
    }
    network();
    operations("disk", io::Source::kDisk);
    operations("files", io::Source::kFile);
    operations("hard-faults", io::Source::kHardFault);
    operations("registry", io::Source::kRegistry);
    processors();
    return report_.exit_status();
  }

 private:
  void add_trace(const std::string& name, uint64_t steps) {
    store_->add_trace({name, "etl"}, {.cpus = kBenchCpus, .pointer_size = 8}, [&](storage::TraceWriter& writer) {
      for (uint64_t step = 0; step < steps; ++step) {
        for (const Event& event : events_of_step(step, kDistinct * report_.scale())) writer.add(event);
      }
      return RecordingOutcome{};
    });
  }

  void network() {
    compare("network/connections", [](TraceReader& reader, storage::UnknownLayouts& unknown) {
      storage::PacketScan scan(reader, {}, unknown);
      total_flows(scan, storage::FlowGrouping::kFlow, storage::FlowSort::kBytes);
    });
    compare("network/timeline", [](TraceReader& reader, storage::UnknownLayouts& unknown) {
      storage::PacketScan scan(reader, {}, unknown);
      traffic_over_time(scan, whole_trace(reader));
    });
  }

  void operations(std::string_view route, io::Source source) {
    const auto compare_scans = [&](std::string_view below, void (*use)(storage::IoScan&, const Buckets&)) {
      compare(fmt::format("{}{}", route, below), [source, use](TraceReader& reader, storage::UnknownLayouts& unknown) {
        storage::IoScan scan(reader, {source}, unknown);
        use(scan, whole_trace(reader));
      });
    };
    compare_scans("", [](storage::IoScan& scan, const Buckets& /*buckets*/) {
      total_io(scan, storage::IoGrouping::kPath, storage::IoSort::kP99);
    });
    compare_scans("/slowest", [](storage::IoScan& scan, const Buckets& /*buckets*/) { slowest_io(scan, 10'000); });
    compare_scans("/timeline", [](storage::IoScan& scan, const Buckets& buckets) { io_over_time(scan, buckets); });
  }

  void processors() {
    compare("interrupts", [](TraceReader& reader, storage::UnknownLayouts& unknown) {
      storage::InterruptScan scan(reader, {}, unknown);
      total_interrupts(scan, storage::InterruptGrouping::kRoutine);
    });
    compare("interrupts/timeline", [](TraceReader& reader, storage::UnknownLayouts& unknown) {
      storage::InterruptScan scan(reader, {}, unknown);
      interrupts_over_time(scan, storage::InterruptGrouping::kCpu, whole_trace(reader));
    });
    compare("power", [](TraceReader& reader, storage::UnknownLayouts& /*unknown*/) {
      storage::PowerTrace trace(reader, reader.info().span());
      summarize_power(trace);
    });
    compare("power/timeline, every metric", [](TraceReader& reader, storage::UnknownLayouts& /*unknown*/) {
      storage::PowerTrace trace(reader, reader.info().span());
      for (const storage::PowerMetric& metric : storage::power_metrics()) metric.series(trace, whole_trace(reader));
    });
  }

  // The small trace is asked ten times over, so that both sides run long enough to be timed alike.
  void compare(std::string_view what, const Analysis& analysis) {
    const auto ask = [&](const std::string& trace, uint64_t times) {
      for (uint64_t count = 0; count < times; ++count) {
        TraceReader reader = store_.read(trace);
        storage::UnknownLayouts unknown(reader.info().span());
        analysis(reader, unknown);
      }
    };
    std::vector<Job> jobs = {{std::string(what), {store_->trace("large").events, "events"}, [&] { ask("large", 1); }}};
    if (report_.is_usual_size()) jobs.push_back({.action = [&] { ask("small", kGrowth); }});
    const std::vector<double> ms = report_.measure(kAnalysisRounds, jobs);
    if (report_.is_usual_size())
      report_.at_most("against a tenth of the events", kGrowth * ms[0] / ms[1], kMostSlowdown, "times");
  }

  Report report_;
  uint64_t steps_ = kSteps * report_.scale();
  testing::TestStore store_;
};

}  // namespace
}  // namespace etwlens::bench

int main(int argc, char** argv) {
  return etwlens::bench::AnalysisBench({argc, argv}).run();
}
