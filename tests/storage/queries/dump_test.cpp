#include <doctest/doctest.h>

#include "decoder/archive/zip_writer.h"
#include "decoder/writers/cpu_events.h"
#include "storage/import/dump_import.h"
#include "storage/ingest/trace_writer.h"
#include "storage/queries/dump/memory.h"
#include "storage/queries/dump/report.h"
#include "tests/support/errors.h"
#include "tests/support/made_up_dumps.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::storage {
namespace {

using testing::contains;
using testing::error_from;

struct DumpStore : testing::TestStore {
  std::string traces_folder() const { return os::join(folder(), "traces"); }
  size_t files() const { return os::list_folder(traces_folder()).size(); }
  std::vector<Finding> findings() {
    TraceReader reader = read();
    return kDumpQuestion.find(reader, {});
  }
  std::vector<DumpLogger> loggers() {
    TraceReader reader = read();
    return DumpReport(reader).loggers;
  }
};

TEST_CASE_FIXTURE(DumpStore, "a minidump is a trace with modules and threads, no events, and a finding") {
  const TraceInfo trace = import(writers::write_minidump(testing::made_up_crash()));
  CHECK((trace.kind == "dump" && trace.events == 0 && trace.warnings.empty()));
  CHECK(sql("SELECT name, pid, key FROM modules") == "app.exe|40|5AB380775000; ntdll.dll|40|59B0D8F39000");
  CHECK(sql("SELECT tid, name FROM threads") == "44|NULL; 48|helper");
  CHECK(can_answer(read().index(), kDumpQuestion));
  CHECK(contains(
      findings().at(0).text,
      "app.exe crashed with STATUS_ACCESS_VIOLATION (0xc0000005) at app+0x1234 in thread 44, trying to read 0x10"));
  writers::MinidumpSpec unaddressed = testing::made_up_crash();
  unaddressed.exception->parameters = {0, UINT64_MAX};
  import(writers::write_minidump(unaddressed));
  CHECK(contains(findings().at(0).text, "in thread 44, by a general protection fault."));
  add({});
  CHECK_FALSE(can_answer(read().index(), kDumpQuestion));
  CHECK(error_from([&] { open_dump(read()); }).code() == ErrorCode::kConflict);
}

TEST_CASE_FIXTURE(DumpStore, "a watchdog dump's buffers become events, which show that the processors never woke") {
  const TraceInfo trace = import(writers::write_kernel_dump(testing::made_up_watchdog()));
  CHECK(trace.warnings.empty());
  CHECK(trace.time_at(trace.last_ts) == testing::made_up_watchdog().time);
  CHECK(sql("SELECT name, count(*), count(DISTINCT cpu), min(ts) FROM events") == "PerfInfo/DPC|1000|4|0");
  const std::vector<Finding> found = findings();
  CHECK(contains(found.at(0).text, "DPC_WATCHDOG_VIOLATION (0x133)"));
  CHECK(found.at(1).text.starts_with("All processors but one went idle at about the same time and never woke"));
  CHECK(contains(found.at(1).text, "within 2.00 ms, 10.0 s before the dump, and processor 0 was waiting"));
}

TEST_CASE_FIXTURE(DumpStore, "a processor that ran a thread just before the dump did wake") {
  constexpr int64_t kHalfASecondBefore = 35'995'000'000;
  writers::KernelDumpSpec spec = testing::made_up_watchdog();
  spec.loggers.at(0).events.push_back(writers::context_switch({kHalfASecondBefore, 1}, {.old_tid = 44}));
  import(writers::write_kernel_dump(spec));
  CHECK(findings().at(1).text.starts_with("2 of 4 processors went idle"));
}

TEST_CASE_FIXTURE(DumpStore, "a dump that was scanned is read again when the kernel's PDB arrives") {
  writers::KernelDumpSpec spec = testing::made_up_watchdog();
  spec.os_build = testing::kUnknownBuild;
  const TraceInfo before = import(writers::write_kernel_dump(spec));
  CHECK(contains(before.warnings.back(), "1000 events were recovered"));
  refresh_dumps(store(), progress());
  CHECK(loggers().at(0).source == dump::LoggerSource::kScan);
  CHECK(sql("SELECT count(*) FROM threads WHERE name = 'main'") == "0");

  store().artifacts().add("ntkrnlmp.pdb", testing::made_up_kernel_pdb(spec));
  refresh_dumps(store(), progress());
  refresh_dumps(store(), progress());
  const TraceInfo after = store().trace(before.id);
  CHECK((after.events == before.events && after.revision == before.revision + 1 && after.warnings.empty()));
  CHECK(loggers().at(0).name == "Circular Kernel Context Logger");
  CHECK(sql("SELECT count(*) FROM threads WHERE name = 'main'") == "1");
}

TEST_CASE_FIXTURE(DumpStore, "a trace that is being read is not made anew") {
  const std::string id = import(writers::write_minidump(testing::made_up_crash())).id;
  const TraceReader reader = read();
  CHECK_FALSE(store().rewrite_trace(id, {}, [](TraceWriter&) { return RecordingOutcome(); }, {}));
  CHECK(os::list_folder(store().scratch_folder()).empty());
  CHECK(sql("SELECT count(*) FROM modules") == "2");
}

TEST_CASE_FIXTURE(DumpStore, "the dump is moved beside its trace with its holes, counted, and deleted with it") {
  writers::KernelDumpSpec spec = testing::made_up_watchdog();
  spec.blank_pages = 2048;
  const ByteBuffer head = writers::write_kernel_dump(spec);
  os::TempFile upload(store().scratch_folder());
  upload.append(head);
  upload.append(ByteBuffer(spec.blank_pages * dump::kPageSize));
  const uint64_t on_disk = os::size_on_disk(upload.path());
  const TraceInfo trace = import_upload(store(), upload, {.name = "sparse"}, progress());
  CHECK(trace.warnings.empty());
  CHECK_FALSE(os::exists(upload.path()));
  CHECK(trace.bytes >= os::file_size(read().path()) + on_disk);
#ifndef _WIN32
  CHECK(on_disk < 2 * head.size());
#endif
  reopen();
  CHECK(open_dump(read())->file->size() == upload.size());
  store().delete_trace(trace.id);
  CHECK(files() == 0);
}

TEST_CASE_FIXTURE(DumpStore, "a dump is left behind by neither a failed import nor a crash") {
  const ByteBuffer file = writers::write_minidump(testing::made_up_crash());
  CHECK(error_from([&] { import(Bytes(file).first(20)); }).code() == ErrorCode::kUnreadable);
  CHECK(os::list_folder(store().scratch_folder()).empty());
  import(file);
  close();
  os::write_file_atomically(os::join(traces_folder(), "t0123456789ab.dmp"), file);
  reopen();
  CHECK(files() == 2);
}

TEST_CASE_FIXTURE(DumpStore, "a dump's modules and threads outlast an upgrade of the derived tables") {
  import(writers::write_minidump(testing::made_up_crash()));
  const std::string path = read().path();
  close();
  sqlite::Database(path, sqlite::Database::Access::kReadWrite).execute("UPDATE derived SET version = 0");
  reopen();
  CHECK(sql("SELECT (SELECT count(*) FROM modules), (SELECT count(*) FROM threads)") == "2|2");
}

TEST_CASE_FIXTURE(DumpStore, "of a zip with several dumps, one must be chosen") {
  const ByteBuffer file = writers::write_minidump(testing::made_up_crash());
  ByteBuffer zip;
  archive::ZipWriter writer([&zip](Bytes piece) { zip.insert(zip.end(), piece.begin(), piece.end()); });
  for (const char* const name : {"first.dmp", "second.dmp"}) writer.add(name, MemorySource(file), progress());
  writer.finish();
  CHECK(contains(error_from([&] { import(zip); }).detail(), "2 dumps, such as first.dmp and second.dmp"));
  import(zip, {.name = "chosen", .member = "second"});
  CHECK(open_dump(read())->modules.size() == 2);
}

TEST_CASE_FIXTURE(DumpStore, "memory comes in pieces, and what is absent has its reason") {
  import(writers::write_kernel_dump(testing::made_up_watchdog()));
  TraceReader reader = read();
  const auto pieces = read_dump_memory(reader, {.range = {testing::kDumpPattern - 8, 0x6000}, .pid = 40});
  REQUIRE(pieces.size() == 3);
  CHECK((pieces[0].absence == dump::Absence::kNotMapped && pieces[0].range.size == 8));
  CHECK((!pieces[1].absence && pieces[1].bytes.size() == 0x3000 && pieces[1].bytes[5] == 5));
  CHECK((pieces[2].bytes.empty() && pieces[2].range.size == 0x3000 - 8));
  CHECK(read_dump_memory(reader, {.range = {0, 16}, .physical = true}).at(0).absence == dump::Absence::kNotInDump);
  CHECK(read_dump_memory(reader, {.range = {UINT64_MAX, 1}}).size() == 1);
  CHECK(error_from([&] {
          read_dump_memory(reader, {.range = {UINT64_MAX, 2}});
        }).code() == ErrorCode::kInvalidArgument);
  CHECK(error_from([&] { read_dump_memory(reader, {.range = {0, 1}, .pid = 77}); }).code() == ErrorCode::kNotFound);
}

}  // namespace
}  // namespace etwlens::storage
