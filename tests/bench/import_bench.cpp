// Importing real traces, against inserting the same events one row each with two indexes.
#include <fmt/core.h>

#include "decoder/etl/reader.h"
#include "decoder/events/providers.h"
#include "decoder/events/stack_records.h"
#include "decoder/writers/etl_writer.h"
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

// The event as a later copy of its trace has it. Its stack moves too, so that each copy's stacks are new.
void write_copy(writers::EtlWriter& writer, Event event, uint32_t copy, int64_t ticks_per_copy) {
  constexpr uint32_t kBytesPerCopy = 16;
  ByteWriter payload;
  payload.bytes(event.payload);
  const std::optional<events::StackRecord> stack = events::read_stack_record(event);
  if (stack && !stack->is_own) {
    if (stack->kind != events::StackRecord::Kind::kKeyDefinition)
      payload.patch(0, stack->event_raw_time + copy * ticks_per_copy);
    for (size_t at = payload.size() - stack->frames.size(); at + stack->pointer_size <= payload.size();
         at += stack->pointer_size) {
      payload.patch(at, load<uint32_t>(&event.payload[at]) + copy * kBytesPerCopy);
    }
  }
  event.raw_time += copy * ticks_per_copy;
  event.payload = payload.view();
  writer.write(event);
}

// A recording of the same machine that is `copies` times as long. Gives the number of its events.
uint64_t write_copies(Bytes original, uint64_t copies, ByteBuffer& file) {
  const MemorySource source(original);
  const RecordingInfo info = etl::Reader({{"trace", &source}}).info();
  std::vector<writers::OwnedEvent> events = events_of(original);
  std::erase_if(events, [](const Event& event) { return event.type.provider == providers::kEventTrace; });
  const int64_t ticks = events.back().raw_time - events.front().raw_time + 1;
  writers::EtlWriter writer({.start_raw = events.front().raw_time,
                             .frequency = info.clocks.at(0).frequency,
                             .os_build = info.os_build,
                             .cpus = info.cpus,
                             .pointer_size = static_cast<uint8_t>(info.pointer_size),
                             .buffer_size = 1 << 20},
                            writers::into_memory(file));
  for (uint32_t copy = 0; copy < copies; ++copy) {
    for (const Event& event : events) write_copy(writer, event, copy, ticks);
  }
  writer.finish();
  return 1 + copies * events.size();
}

void import_copies(const std::string& name, Report& report) {
  const std::optional<ByteBuffer> original = testing::shared_data("etl/" + name);
  if (!original) return;
  ByteBuffer file;
  const uint64_t count = write_copies(*original, report.scale(), file);
  testing::TestStore store;
  const auto import = [&] { report.require(store.import(file).events == count, "every event is stored"); };
  report.measure(kRounds, {{name, {count, "events"}, import}});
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

int main(int argc, char** argv) {
  etwlens::bench::Report report(argc, argv);
  for (const auto& [name, has_targets] :
       {std::pair("perfview-net.4.5.2.x64.etl", true), {"perfview-net.4.5.x86.etl", false}}) {
    if (report.is_usual_size()) etwlens::bench::compare(name, has_targets, report);
    etwlens::bench::import_copies(name, report);
  }
  return report.exit_status();
}
