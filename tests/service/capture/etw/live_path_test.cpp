#include <doctest/doctest.h>
#include <fmt/core.h>

#include "decoder/base/text.h"
#include "decoder/etl/reader.h"
#include "decoder/events/providers.h"
#include "decoder/events/sources/event_info.h"
#include "decoder/writers/etl_writer.h"
#include "service/capture/session.h"
#include "storage/trace/event_scan.h"
#include "tests/service/capture/etw/rig.h"
#include "tests/support/shared_data.h"
#include "tests/support/storage/made_up_machine.h"

namespace etwlens::etw {
namespace {

using namespace testing;
using Lines = std::vector<std::string>;

// So that not even a slow machine fills the queue.
constexpr size_t kEventsBetweenCommits = 20'000;

capture::SessionSpec spec_for(Rig& rig, const capture::Plan& plan) {
  rig.sources.emplace(rig.fake.system(), rig.options);
  return {.recorder = {.session = "0123456789abcdef",
                       .name = "test",
                       .kind = kLiveKind,
                       .retention = {.min_free_bytes = 0}},
          .make_source = [&rig, plan] { return rig.sources->make(plan, false); },
          .plan = plan};
}

// On the machine that made the file. The file's schema records go to TDH, if asked, instead of into the session.
std::string record_live(Rig& rig, Bytes file, bool schemas_from_tdh = false) {
  const MemorySource source(file);
  etl::Reader reader({{"test", &source}});
  FakeMachine& machine = rig.fake.machine;
  machine.frequency = reader.info().clocks.at(0).frequency;
  machine.first_counter = reader.info().clocks.at(0).origin_raw;
  machine.first_time = reader.info().start;
  machine.windows.clear();
  machine.set_drive('C', {});
  for (etl::Reader ahead({{"test", &source}}); const Event* event = schemas_from_tdh ? ahead.next() : nullptr;) {
    if (events::is_event_info(event->type)) rig.fake.etw.add_schema(*event);
  }

  capture::Session session(rig.store.store(), spec_for(rig, provider_plan()), {},
                           capture::Session::IfStartFails::kThrow);
  for (size_t count = 1; const Event* event = reader.next(); ++count) {
    if (!schemas_from_tdh || !events::is_event_info(event->type)) rig.fake.etw.play(*event);
    if (count % kEventsBetweenCommits == 0) session.catch_up();
  }
  return session.info().trace;
}

// All that the trace says of each event, less the ids, which follow the order of arrival.
Lines events_of(TestStore& store, const std::string& trace) {
  storage::TraceReader reader = store.read(trace);
  Lines lines;
  for (storage::EventScan scan(reader, {}); const storage::StoredEvent* event = scan.next();) {
    const Event record = event->record();
    const EventType& type = record.type;
    const auto hash = [](Bytes bytes) { return std::hash<std::string_view>{}(as_text(bytes)); };
    lines.push_back(
        fmt::format("{} {} at {} cpu {} pid {} {} tid {} {} v{} level {} keyword {} task {} width {} {} {} {} {}",
                    event->type().provider, event->type().name, event->ts(), event->cpu(), event->pid(), record.pid,
                    event->tid(), record.tid, type.version, type.level, type.keyword, type.task, type.pointer_size,
                    record.processor_time, hash(record.activity.bytes), hash(record.extended), hash(record.payload)));
    if (type.kind == EventKind::kManifest) {
      lines.back() += fmt::format(" flags {} {} channel {}", type.flags, type.property, type.channel);
    }
    if (const storage::Process* process = event->process()) lines.back() += ' ' + process->name;
    if (const std::optional<storage::Stack> stack = event->stack()) {
      uint64_t frames = 0;
      for (const storage::Frame& frame : stack->frames) frames = frames * 31 + frame.address;
      lines.back() += " stack " + hex_address(frames);
    }
  }
  std::ranges::sort(lines);
  return lines;
}

Lines only_in(const Lines& lines, const Lines& others) {
  Lines left;
  std::ranges::set_difference(lines, others, std::back_inserter(left));
  return left;
}

void check_live_equals_import(Bytes file) {
  Rig rig;
  TestStore imported;
  const std::string live = record_live(rig, file);
  imported.import(file);
  const Lines got = events_of(rig.store, live);
  const Lines wanted = events_of(imported, "latest");
  const Lines missing = only_in(wanted, got);
  INFO((missing.empty() ? std::string() : missing[0]));
  CHECK(missing.size() == size_t{0});
  // The stream's own header, and where the Windows folder is.
  CHECK(only_in(got, wanted).size() == 2);
  CHECK(rig.store.read(live).info().losses.empty());
  for (const char* table : {"pid, name, command_line, parent_pid, start_ts, end_ts, exit_status FROM processes",
                            "tid, pid, name, start_ts, end_ts FROM threads",
                            "pid, path, base, size, key, pdb, pdb_key, load_ts, unload_ts FROM modules"}) {
    const std::string query = fmt::format("SELECT {} ORDER BY 1, 2, 3, 4, 5", table);
    INFO(query);
    CHECK((rig.store.sql(query, live) == imported.sql(query)));
  }
}

TEST_CASE("a made-up machine gives the same trace live as from its file") {
  // A coarser clock makes ties.
  for (const unsigned coarseness : {1U, 4U}) {
    std::vector<writers::OwnedEvent> events =
        MadeUpMachine(coarseness, {.processes = 20, .mean_life = 2000, .cpus = 4, .distinct_stacks = 100}).take(5000);
    for (Event& event : events) event.raw_time /= coarseness;
    check_live_equals_import(writers::write_etl(events));
  }
}

TEST_CASE("real files give the same trace live as imported") {
  for (const std::string name :
       {"tx-KernelNetwork.etl", "perfview-diaghub-diaghub.kernel.1.etl", "perfview-primitive-types.etl",
        "perfview-SelfDescribingSingleEvent.etl", "perfview-gcevents.etl", "filtrace-etw.etl",
        "etlparser-ShutdownPerfDiagLogger.etl", "etlparser-lxcore_kernel.etl", "tx-HTTP_Server.etl",
        "etwlib-ms-rpc-capture-arrays.etl", "s4-WindowsUpdate.etl", "sawbuck-image_data_32_v2.etl"}) {
    INFO(name);
    if (const std::optional<ByteBuffer> file = shared_data("etl/" + name)) check_live_equals_import(*file);
  }
}

TEST_CASE("schemas from TDH decode a live trace as merging decodes the file") {
  const std::optional<ByteBuffer> file = shared_data("etl/etwlib-ms-rpc-capture-arrays.etl");
  if (!file) return;
  Rig rig;
  TestStore imported;
  const std::string live = record_live(rig, *file, true);
  imported.import(*file);
  constexpr auto kDecoded =
      "SELECT name, fields, message FROM events WHERE provider_name LIKE '%RPC%' ORDER BY ts, 1, 2";
  CHECK(rig.store.sql("SELECT count(*) > 0 FROM events WHERE name = 'MetaData/EventInfo'", live) == "1");
  CHECK(imported.sql(kDecoded).size() > 1000);
  CHECK((rig.store.sql(kDecoded, live) == imported.sql(kDecoded)));
}

TEST_CASE("kernel loss is stored with the time between two polls") {
  Rig rig;
  capture::Session session(rig.store.store(), spec_for(rig, provider_plan()), {},
                           capture::Session::IfStartFails::kThrow);
  rig.fake.machine.advance(50 * kNanosPerSecond);
  session.catch_up();
  rig.fake.etw.lose(7, 0);
  rig.fake.machine.advance(kNanosPerSecond);
  session.catch_up();
  const storage::TraceReader reader = rig.store.read(session.info().trace);
  REQUIRE(reader.info().losses.size() == 1);
  const storage::Loss& loss = reader.info().losses[0];
  CHECK(loss.events == 7);
  CHECK(loss.range.contains(50 * kNanosPerSecond));
  CHECK(!loss.range.contains(40 * kNanosPerSecond));
}

}  // namespace
}  // namespace etwlens::etw
