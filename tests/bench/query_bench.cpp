// Everyday questions over 5 million made-up events, against a full scan.
#include <fmt/core.h>

#include "storage/ingest/trace_writer.h"
#include "storage/queries/event_counts.h"
#include "tests/bench/report.h"
#include "tests/support/storage/made_up_machine.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::bench {
namespace {

using testing::MadeUpMachine;

constexpr int kEvents = 5'000'000;
constexpr int kRounds = 5;
constexpr double kTarget = 10;

class QueryBench {
 public:
  QueryBench() {
    store_->add_trace({"bench", "etl"}, {.pointer_size = 8}, [](storage::TraceWriter& writer) {
      MadeUpMachine machine(1);
      for (int count = 0; count < kEvents; ++count) writer.add(machine.next());
      return RecordingOutcome{};
    });
  }

  int run() {
    fmt::print("\n{} made-up events\n", kEvents);
    Report::figure("opening the trace", best_cpu_ms(1, {[this] { store_.read(); }})[0], "CPU ms");
    newest("a busy process", fmt::format("pid = {}", MadeUpMachine::pid_of(0)));
    newest("an average process", fmt::format("pid = {}", MadeUpMachine::pid_of(60)));
    newest("a quiet process", fmt::format("pid = {}", MadeUpMachine::pid_of(190)));
    newest("a process long gone",
           "process_id = " + store_.sql("SELECT process_id FROM processes WHERE end_ts > 1e9 ORDER BY end_ts LIMIT 1"));
    newest("an unknown process", "pid = 7");

    report_.require(
        store_.sql("SELECT provider, name, count FROM event_types ORDER BY 1, 2") ==
            store_.sql("SELECT provider, name, count(*) FROM events GROUP BY 1, 2 ORDER BY 1, 2", "latest", kPatient),
        "counts by type equal a scan's");
    against_scan("counts by type", [this] { store_.sql("SELECT * FROM event_types"); });
    against_scan("counts by type over a tenth of the time", [this] {
      storage::TraceReader reader = store_.read();
      storage::count_by_name(reader, {.range = {reader.info().last_ts / 2, reader.info().last_ts / 10 * 6}});
    });
    const auto timeline = [this] {
      storage::TraceReader reader = store_.read();
      storage::count_over_time(reader, {}, 100);
    };
    Report::figure("a timeline of 100 buckets", best_cpu_ms(kRounds, {timeline})[0], "CPU ms");
    return report_.exit_status();
  }

 private:
  static constexpr storage::SqlLimits kPatient{.time = 600 * kNanosPerSecond};

  void newest(const std::string& whose, const std::string& condition) {
    const auto query = [&condition](std::string_view defeat) {
      return fmt::format("SELECT id, ts, name, fields FROM events WHERE {0}{1} ORDER BY {0}ts DESC, id DESC LIMIT 100",
                         defeat, condition);
    };
    report_.require(store_.sql(query("")) == store_.sql(query("+"), "latest", kPatient),
                    "the newest events equal a scan's");
    against_scan("newest 100 of " + whose, [&] { store_.sql(query("")); });
  }

  // The cheapest full scan there is: one header column, no payload, no sorting.
  void against_scan(const std::string& what, const std::function<void()>& question) {
    const auto scan = [this] { store_.sql("SELECT count(*) FROM events WHERE +pid = 7", "latest", kPatient); };
    const std::vector<double> ms = best_cpu_ms(kRounds, {question, scan});
    report_.at_least(fmt::format("{} ({:.1f} / {:.0f} ms)", what, ms[0], ms[1]), ms[1] / ms[0], kTarget, "times");
  }

  testing::TestStore store_;
  Report report_;
};

}  // namespace
}  // namespace etwlens::bench

int main() {
  return etwlens::bench::QueryBench().run();
}
