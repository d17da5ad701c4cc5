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

constexpr uint64_t kEvents = 5'000'000;
constexpr int kRounds = 5;
constexpr double kTarget = 10;

class QueryBench {
 public:
  explicit QueryBench(const Report& report) : report_(report) {
    store_->add_trace({"bench", "etl"}, {.pointer_size = 8}, [this](storage::TraceWriter& writer) {
      MadeUpMachine machine(1);
      for (uint64_t count = 0; count < work_.amount; ++count) writer.add(machine.next());
      return RecordingOutcome{};
    });
  }

  int run() {
    fmt::print("\n{} made-up events\n", work_.amount);
    const Work summarized{.amount = work_.amount, .unit = work_.unit, .is_held = true};
    const auto open = [this] {
      store_.reopen();
      store_.read();
    };
    report_.measure(1, {{"opening the trace", summarized, open}});
    newest("a busy process", fmt::format("pid = {}", MadeUpMachine::pid_of(0)));
    newest("an average process", fmt::format("pid = {}", MadeUpMachine::pid_of(60)));
    newest("a quiet process", fmt::format("pid = {}", MadeUpMachine::pid_of(190)));
    newest("a process long gone",
           "process_id = " + store_.sql("SELECT process_id FROM processes WHERE end_ts > 1e9 ORDER BY end_ts LIMIT 1"));
    newest("an unknown process", "pid = 7");

    check_against_scan("SELECT provider, name, count FROM event_types ORDER BY 1, 2",
                       "SELECT provider, name, count(*) FROM events GROUP BY 1, 2 ORDER BY 1, 2");
    ask("counts by type", [this] { store_.sql("SELECT * FROM event_types"); });
    ask("counts by type over a tenth of the time", [this] {
      storage::TraceReader reader = store_.read();
      storage::count_by_name(reader, {.range = {reader.info().last_ts / 2, reader.info().last_ts / 10 * 6}});
    });
    compare_with_scan();

    const auto timeline = [this] {
      storage::TraceReader reader = store_.read();
      storage::count_over_time(reader, {}, 100);
    };
    report_.measure(kRounds, {{"a timeline of 100 buckets", work_, timeline}});
    return report_.exit_status();
  }

 private:
  void newest(const std::string& whose, const std::string& condition) {
    const auto query = [&condition](std::string_view defeat) {
      return fmt::format("SELECT id, ts, name, fields FROM events WHERE {0}{1} ORDER BY {0}ts DESC, id DESC LIMIT 100",
                         defeat, condition);
    };
    check_against_scan(query(""), query("+"));
    ask("newest 100 of " + whose, [this, sql = query("")] { store_.sql(sql); });
  }

  void ask(const std::string& what, const std::function<void()>& question) { jobs_.push_back({what, work_, question}); }

  // At a larger size, each scan would take longer than all the questions.
  void check_against_scan(const std::string& quick, const std::string& scan) {
    if (report_.is_usual_size())
      report_.require(store_.sql(quick) == store_.sql(scan), "a scan gives the same: " + quick);
  }

  // The cheapest full scan there is: one header column, no payload, no sorting.
  void compare_with_scan() {
    ask("a full scan", [this] { store_.sql("SELECT count(*) FROM events WHERE +pid = 7"); });
    const std::vector<double> ms = report_.measure(kRounds, jobs_);
    for (size_t index = 0; index + 1 < ms.size(); ++index)
      report_.at_least(jobs_[index].name, ms.back() / ms[index], kTarget, "times");
  }

  Report report_;
  Work work_{kEvents * report_.scale(), "events"};
  testing::TestStore store_;
  std::vector<Job> jobs_;
};

}  // namespace
}  // namespace etwlens::bench

int main(int argc, char** argv) {
  return etwlens::bench::QueryBench({argc, argv}).run();
}
