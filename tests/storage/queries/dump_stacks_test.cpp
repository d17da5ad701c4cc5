#include <doctest/doctest.h>
#include <fmt/core.h>

#include "decoder/base/byte_writer.h"
#include "decoder/pe/pe_file.h"
#include "decoder/writers/pdb_writer.h"
#include "storage/queries/dump/faults.h"
#include "storage/queries/dump/report.h"
#include "tests/support/errors.h"
#include "tests/support/made_up_dumps.h"
#include "tests/support/shared_data.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::storage {
namespace {

using testing::contains;

struct CrashStore : testing::TestStore {
  // app.exe crashes in `functions[0]`, which the others called. It keeps frame pointers, and has a PDB but no image.
  std::string add_crash(dump::Machine machine, const std::vector<std::string>& functions, bool with_pdb = true) {
    writers::MinidumpSpec spec = testing::made_up_crash(machine);
    spec.time = spec.time.plus(++builds * kNanosPerSecond);
    writers::PdbSpec pdb{.age = builds, .is_64_bit = machine == dump::Machine::kX64};
    dump::Module& app = spec.modules[0];
    app.pdb_key = pe::pdb_key(pdb.guid, pdb.age);
    const size_t width = pdb.is_64_bit ? 8 : 4;
    const uint64_t sp = spec.threads[0].stack.address;
    ByteWriter stack;
    for (uint32_t index = 0; index < functions.size(); ++index) {
      const uint32_t rva = 0x2000 + index * 0x100;
      pdb.functions.push_back({.name = functions[index], .rva = rva, .size = 0x80, .file = "app.c"});
      if (index != 0) stack.pointer(sp + stack.size() + 2 * width, width).pointer(app.base + rva + 8, width);
    }
    spec.memory = {{sp, stack.fill(2 * width).take()}};
    dump::Registers& registers = spec.exception->registers.emplace();
    registers.ip = spec.exception->address = app.base + 0x2004;
    registers.general[dump::Registers::kSp] = registers.general[dump::Registers::kBp] = sp;
    if (with_pdb) store().artifacts().add("app.pdb", writers::write_pdb(pdb));
    return import(writers::write_minidump(spec)).id;
  }

  std::string finding() {
    TraceReader reader = read();
    return kDumpQuestion.find(reader, {}).at(0).text;
  }

  uint32_t builds = 0;
};

TEST_CASE_FIXTURE(CrashStore, "a finding names the function that called a library leaf") {
  add_crash(dump::Machine::kX86, {"memcpy", "copy_item", "main"});
  CHECK(contains(finding(), "at app!memcpy+0x4 under app!copy_item+0x8 in thread 44"));
  add_crash(dump::Machine::kX64, {"memcpy", "copy_item", "main"});
  CHECK(contains(finding(), "at app!memcpy+0x4 (perhaps under app!copy_item+0x8)"));
  TraceReader reader = read();
  CHECK(contains(DumpReport(reader).crash.stack.value().end_text, "upload app.exe (key 5AB380775000)"));
}

TEST_CASE_FIXTURE(CrashStore, "stored dumps are grouped by their fault, across x86 and x64") {
  const std::string x86 = add_crash(dump::Machine::kX86, {"copy_item"});
  const std::string x64 = add_crash(dump::Machine::kX64, {"memcpy", "copy_item"});
  add_crash(dump::Machine::kX64, {"parse"});
  add_crash(dump::Machine::kX64, {"copy_item"}, false);
  writers::MinidumpSpec healthy = testing::made_up_crash();
  healthy.exception.reset();
  import(writers::write_minidump(healthy));
  add({});

  const FaultGroups found = group_faults(store(), progress());
  CHECK((found.dumps == 5 && found.without_fault == 1 && found.unreadable.empty()));
  REQUIRE(found.groups.size() == 3);
  CHECK((found.groups[0].at(0).trace == x64 && found.groups[0].at(1).trace == x86));
  CHECK(found.groups[0][0].fault.signature.text == "app!copy_item");
  CHECK(found.groups[1][0].fault.signature.text == "0xc0000005 at app+0x2004");
  CHECK(found.groups[2][0].fault.signature.text == "app!parse");
}

TEST_CASE_FIXTURE(CrashStore, "a bug check whose stack does not lead to the code that it names is signed by that") {
  writers::KernelDumpSpec spec = testing::made_up_watchdog();
  spec.bug_check.code = 0xD1;
  spec.bug_check.parameters = {7, 2, 1, testing::kDumpDriverBase + 0x1083};
  import(writers::write_kernel_dump(spec));
  TraceReader reader = read();
  CHECK(dump_fault(reader).value().signature.text.ends_with("+0x1083"));
}

TEST_CASE_FIXTURE(CrashStore, "crash_x86.dmp gives its known stack") {
  const auto file = testing::shared_data("dumps/crash_x86.dmp");
  const auto pdb = testing::shared_data("symbols/crash.pdb");
  if (!file || !pdb) return;
  import(*file);
  {
    // main points ebp into its locals, at a zero and a pointer to a function. Exception handlers lie further up.
    TraceReader bare = read();
    const DumpStack guessed = DumpReport(bare).crash.stack.value();
    CHECK(guessed.frames.at(1).walked.found_by == unwind::FoundBy::kScan);
    CHECK(guessed.frames.at(guessed.frames.size() - 4).walked.address == 0x2A2D97);
    CHECK(guessed.needs.at(0).name == "crash.pdb");
  }
  store().artifacts().add("crash.pdb", *pdb);
  TraceReader reader = read();
  const DumpReport report(reader);
  const DumpStack stack = report.crash.stack.value();
  std::string text;
  for (const auto& [walked, named] : stack.frames) {
    text += fmt::format("{:x} {}:{}; ", walked.address, named.function, named.line);
  }
  CHECK(text == "2a2a3d main:35; 2a2d97 __scrt_common_main_seh:283; 750662c4 :0; 771d0f79 :0; 771d0f44 :0; ");
  CHECK(stack.frames.at(1).walked.found_by == unwind::FoundBy::kFrameData);
  CHECK(stack.is_complete());
  CHECK(report.crash.signature.value().text ==
        "crash!`anonymous namespace'::crash < crash!`anonymous namespace'::start < crash!main");
  CHECK(contains(finding(), "at crash!main+0x12d (in the inlined `anonymous namespace'::crash)"));
}

}  // namespace
}  // namespace etwlens::storage
