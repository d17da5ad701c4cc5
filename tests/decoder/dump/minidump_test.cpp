#include <random>

#include <doctest/doctest.h>

#include "decoder/dump/codes.h"
#include "tests/support/errors.h"
#include "tests/support/made_up_dumps.h"
#include "tests/support/shared_data.h"

namespace etwlens::dump {
namespace {

using testing::contains;

TEST_CASE("a minidump gives back its modules, threads and exception, on x86 and x64") {
  for (const Machine machine : {Machine::kX86, Machine::kX64}) {
    const ByteBuffer bytes = writers::write_minidump(testing::made_up_crash(machine));
    const MemorySource file(bytes);
    const Dump dump = read_dump(file);
    CHECK(dump.warnings.empty());
    CHECK(dump.machine == machine);
    CHECK(dump.process->name == "app.exe");
    CHECK(dump.modules.at(0).key() == "5AB380775000");
    CHECK(dump.modules.at(0).pdb_key == "0F45B7919A9646F9BF8F2D6076EA421A11");
    CHECK(dump.modules.at(1).pdb_key.empty());
    CHECK(dump.exception->parameters == std::vector<uint64_t>{0, 0x10});

    const Thread& crashed = dump.threads.at(0);
    CHECK(crashed.faulted);
    CHECK(crashed.registers->ip == 0x40'1234);
    CHECK(crashed.registers->general == testing::made_up_crash().exception->registers->general);
    CHECK(crashed.stack.size == 0x100);
    const Thread& helper = dump.threads.at(1);
    CHECK(helper.pid == 40);
    CHECK(helper.name == "helper");
    CHECK(helper.suspend_count == 2U);
    CHECK(dump.time->since(*helper.created) == 90 * kNanosPerSecond);
  }
}

TEST_CASE("a minidump's memory is read across ranges, and stops where it is absent") {
  for (const bool full_memory : {false, true}) {
    writers::MinidumpSpec spec = testing::made_up_crash();
    spec.full_memory = full_memory;
    spec.memory.push_back({0x1'0010, {}});
    ByteBuffer bytes = writers::write_minidump(spec);
    bytes.resize(bytes.size() - 0x800);
    const MemorySource file(bytes);
    const Dump dump = read_dump(file);
    CHECK(dump.memory->bytes(0x1'00FE, 4) == ByteBuffer{3, 4, 0xAA, 0xAA});
    CHECK(dump.memory->bytes(0x1'0000, 0x1000).size() == 0x110);
    CHECK(dump.memory->bytes(0x40'1000, 0x1000).size() == 0x800);
    CHECK_FALSE(dump.memory->value<uint64_t>(0x1'010C));
    CHECK(dump.memory->why_absent(0x1'0110) == Absence::kNotInDump);
    CHECK(dump.memory->why_absent(0x40'1800) == Absence::kCutOff);
    CHECK(contains(dump.warnings.at(0), "cut off: 2048 bytes"));
  }
}

TEST_CASE("listed memory agrees with a byte-by-byte model, whatever the overlaps") {
  std::mt19937 random(7);
  ByteBuffer bytes(200);
  for (size_t index = 0; index < bytes.size(); ++index) bytes[index] = static_cast<uint8_t>(index);
  const MemorySource file(bytes);
  for (int round = 0; round < 50; ++round) {
    std::vector<Extent> extents;
    std::vector<bool> held(300);
    for (int count = 0; count < 8; ++count) {
      const uint64_t address = random() % 230;
      const Extent& extent = extents.emplace_back(Extent{address, random() % 40, address});
      for (uint64_t at = address; at < std::min<uint64_t>(address + extent.size, 200); ++at) held[at] = true;
    }
    const ListedMemory memory(file, extents);
    bool agrees = true;
    for (uint64_t at = 0; at < held.size(); ++at) {
      agrees = agrees && memory.value<uint8_t>(at) == (held[at] ? std::optional(bytes[at]) : std::nullopt);
    }
    CHECK(agrees);
  }
}

TEST_CASE("a minidump that is cut anywhere is refused or warns, and a mutated one is refused or read") {
  const ByteBuffer whole = writers::write_minidump(testing::made_up_crash());
  const auto warns_or_refuses = [](Bytes bytes) {
    const MemorySource file(bytes);
    try {
      return !read_dump(file).warnings.empty();
    } catch (const Error& error) {
      return error.code() == ErrorCode::kUnreadable;
    }
  };
  for (size_t size = 4; size < whole.size(); size += 37) CHECK(warns_or_refuses(Bytes(whole).first(size)));
  std::mt19937 random(11);
  int noticed = 0;
  for (int round = 0; round < 500; ++round) {
    ByteBuffer bytes = whole;
    for (int count = 0; count < 12; ++count) bytes[random() % 700] = static_cast<uint8_t>(random());
    noticed += warns_or_refuses(bytes) ? 1 : 0;
  }
  CHECK(noticed > 250);
}

TEST_CASE("real minidumps give their known threads and keys") {
  if (const auto bytes = testing::shared_data("dumps/crash_x86.dmp")) {
    const MemorySource file(*bytes);
    const Dump dump = read_dump(file);
    CHECK(dump.warnings.empty());
    CHECK(dump.modules.size() == 17);
    CHECK(dump.modules[0].pdb_key == "3249D99D0C4049318610F4E4FB0B69361");
    CHECK(dump.threads.at(0).registers->sp() == 0x10FF644);
    CHECK(dump.threads.at(1).registers->ip == 0x771E016C);
  }
  if (const auto bytes = testing::shared_data("dumps/sigsegv.dmp")) {
    const MemorySource file(*bytes);
    const Dump dump = read_dump(file);
    CHECK(dump.threads.at(0).registers->sp() == 0xAD'DABA'F6B0);
    CHECK(dump.memory->bytes(dump.exception->address, 3) == ByteBuffer{0xC7, 0x04, 0x25});
  }
  if (const auto bytes = testing::shared_data("dumps/fizzbuzz_no_heap.dmp")) {
    const MemorySource file(*bytes);
    CHECK(read_dump(file).threads.at(0).created == FileTime{130868266052699170});
  }
}

TEST_CASE("codes are named, and their parameters explained") {
  const Explanation write = explain(Exception{.code = 0xC0000005, .parameters = {1, 0x10}});
  CHECK(write.name == "STATUS_ACCESS_VIOLATION");
  CHECK(write.parameters.at(0).reading == "write");
  CHECK(contains(explain(Exception{.code = 0xC0000409, .parameters = {7}}).parameters.at(0).reading, "abort"));
  CHECK_FALSE(is_fault({.code = 0x80000003}));

  const Explanation thread = explain(BugCheck{0x1000007E, {0xFFFF'FFFF'C000'0005}});
  CHECK(thread.name == "SYSTEM_THREAD_EXCEPTION_NOT_HANDLED_M");
  CHECK(thread.parameters.at(0).reading == "STATUS_ACCESS_VIOLATION");
  CHECK(thread.parameters.at(1).is_code);
  CHECK(contains(explain(BugCheck{0x133, {0}}).parameters.at(1).meaning, "it took"));
  CHECK(contains(explain(BugCheck{0x133, {1}}).parameters.at(1).meaning, "allowed"));
  CHECK(contains(explain(BugCheck{0x139, {3}}).parameters.at(0).reading, "linked list"));
  const Explanation unknown = explain(BugCheck{0xABCDE, {1, 2, 3, 4}});
  CHECK(unknown.name.empty());
  CHECK(unknown.parameters.at(3).value == 4);
}

}  // namespace
}  // namespace etwlens::dump
