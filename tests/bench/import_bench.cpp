// Importing real traces, against inserting the same events one row each with two indexes.
#include <fmt/core.h>

#include "decoder/etl/reader.h"
#include "decoder/writers/owned_event.h"
#include "storage/os/file.h"
#include "tests/bench/report.h"
#include "tests/support/shared_data.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::bench {
namespace {

constexpr int kRounds = 9;

std::vector<writers::OwnedEvent> events_of(Bytes file) {
  const MemorySource source(file);
  etl::Reader reader({{"trace", &source}});
  std::vector<writers::OwnedEvent> events;
  while (const Event* const event = reader.next()) events.emplace_back(*event);
  return events;
}

// The rows get every advantage: the events are already read, only seven narrow columns are kept, and there is one
// transaction, no journal and a cache that holds everything.
void insert_rows(const std::vector<writers::OwnedEvent>& events, const std::string& path) {
  sqlite::Database database(path, sqlite::Database::Access::kCreatePlain);
  database.execute(
      "PRAGMA journal_mode = OFF; PRAGMA cache_size = -65536;"
      "CREATE TABLE events(id INTEGER PRIMARY KEY, ts, type, cpu, pid, tid, payload);"
      "CREATE INDEX by_time ON events(ts); CREATE INDEX by_process ON events(pid, ts)");
  sqlite::Transaction transaction(database);
  sqlite::Statement insert = database.prepare("INSERT INTO events VALUES(NULL, ?, ?, ?, ?, ?, ?)");
  for (const Event& event : events) {
    const int type = event.type.provider.bytes[0] << 16 | (event.type.id + event.type.opcode);
    insert.run(event.raw_time, type, event.cpu, event.pid, event.tid, event.payload);
  }
  transaction.commit();
}

void compare(const std::string& name, bool has_targets, Report& report) {
  const std::optional<ByteBuffer> file = testing::shared_data("etl/" + name);
  if (!file) return;
  const std::vector<writers::OwnedEvent> events = events_of(*file);
  const testing::TempFolder folder;
  os::write_file_atomically(folder.file(name), *file);
  testing::TestStore store;
  storage::TraceInfo trace;
  int files = 0;
  const std::vector<double> ms =
      best_cpu_ms(kRounds, {[&] {
                              trace = storage::import_file(store.store(), os::InputFile(folder.file(name)),
                                                           {.name = name}, store.progress());
                            },
                            [&] { insert_rows(events, folder.file(std::to_string(++files))); }});

  const auto count = static_cast<double>(events.size());
  fmt::print("\n{}: {} events\n", name, events.size());
  report.require(trace.events == events.size(), "every event is stored");
  Report::figure("import", ms[0], "CPU ms");
  Report::figure("rows with two indexes", ms[1], "CPU ms");
  Report::figure("rows with two indexes, on disk", static_cast<double>(os::file_size(folder.file("1"))) / count,
                 "B/event");
  if (has_targets) {
    report.at_most("import against rows", ms[0] / ms[1], 0.5, "times");
    report.at_most("import, on disk", static_cast<double>(trace.bytes) / count, 30, "B/event");
  } else {
    Report::figure("import against rows", ms[0] / ms[1], "times");
    Report::figure("import, on disk", static_cast<double>(trace.bytes) / count, "B/event");
  }
}

}  // namespace
}  // namespace etwlens::bench

int main() {
  etwlens::bench::Report report;
  etwlens::bench::compare("perfview-net.4.5.2.x64.etl", true, report);
  etwlens::bench::compare("perfview-net.4.5.x86.etl", false, report);
  return report.exit_status();
}
