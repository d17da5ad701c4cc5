#include <random>

#include <doctest/doctest.h>

#include "decoder/base/byte_writer.h"
#include "decoder/cpu/context_switch.h"
#include "decoder/dump/loggers.h"
#include "decoder/dump/paging.h"
#include "decoder/dump/structures.h"
#include "decoder/dump/tasks.h"
#include "decoder/dump/virtual_machine.h"
#include "decoder/symbols/module_symbols.h"
#include "tests/support/errors.h"
#include "tests/support/made_up_dumps.h"
#include "tests/support/shared_data.h"

namespace etwlens::dump {
namespace {

using testing::contains;
using testing::kDumpPattern;
using testing::made_up_watchdog;

struct OpenedKernel {
  explicit OpenedKernel(ByteBuffer content, ByteBuffer symbol_file = {})
      : bytes(std::move(content)),
        pdb(std::move(symbol_file)),
        kernel(dump, pdb.empty()
                         ? nullptr
                         : std::make_shared<symbols::ModuleSymbols>(std::make_shared<MemorySource>(pdb), nullptr)) {}
  explicit OpenedKernel(const writers::KernelDumpSpec& spec) : OpenedKernel(writers::write_kernel_dump(spec)) {}

  Tasks tasks() const { return read_tasks(kernel, progress); }
  Loggers loggers() { return find_loggers(kernel, progress); }
  // Of the first logger's last event.
  Nanos last_event_before_dump() {
    const Logger logger = loggers().all.at(0);
    return -logger.clock(*dump.time).to_nanos(logger.last_raw);
  }

  ByteBuffer bytes;
  ByteBuffer pdb;
  MemorySource file{bytes};
  Dump dump = read_dump(file);
  Kernel kernel;
  Progress progress;
};

constexpr Nanos kLastEventAge = 103'000'000;

TEST_CASE("every kind of kernel dump gives its modules, memory, processors and events") {
  using Type = KernelDumpType;
  for (const auto& type_and_kind : std::vector<std::pair<Type, Kind>>{{Type::kFull, Kind::kFull},
                                                                      {Type::kTriage, Kind::kTriage},
                                                                      {Type::kFullBitmap, Kind::kBitmap},
                                                                      {Type::kKernelBitmap, Kind::kBitmap},
                                                                      {Type::kDebuggerKernel, Kind::kDebugger},
                                                                      {Type::kDebuggerKernelAndUser, Kind::kDebugger},
                                                                      {Type::kDebuggerComplete, Kind::kDebugger}}) {
    CAPTURE(type_and_kind.first);
    const writers::KernelDumpSpec spec = made_up_watchdog(type_and_kind.first);
    OpenedKernel opened(spec);
    const Dump& dump = opened.dump;
    CHECK(dump.kind == type_and_kind.second);
    CHECK(dump.warnings.empty());
    CHECK(dump.modules.at(1).key() == "000056783000");
    CHECK(dump.kernel_module()->pdb_key == spec.modules[0].pdb_key);
    CHECK(dump.memory->bytes(kDumpPattern, 4 * kPageSize) == spec.memory[0].bytes);
    CHECK(dump.memory->why_absent(kDumpPattern - 1) == (dump.physical ? Absence::kNotMapped : Absence::kNotInDump));

    const std::vector<Processor> processors = read_processors(opened.kernel);
    CHECK((processors.at(0).crashed && processors[0].idle == false && processors[0].ipi_targets == 3U));
    CHECK((processors.at(3).idle == true && processors[3].deep_idle == true && processors[3].froze == false));

    const Loggers loggers = opened.loggers();
    CHECK(loggers.warnings.empty());
    REQUIRE(loggers.all.size() == 1);
    CHECK(loggers.all[0].name == "Circular Kernel Context Logger");
    CHECK(loggers.all[0].source == (dump.physical ? LoggerSource::kLoggerList : LoggerSource::kTaggedData));
    CHECK(loggers.all[0].events == testing::kDumpEvents);
    CHECK(opened.last_event_before_dump() == kLastEventAge);
  }
}

TEST_CASE("a live dump has no crashed processor") {
  writers::KernelDumpSpec spec = made_up_watchdog();
  spec.bug_check.code = 0x161;
  const OpenedKernel opened(spec);
  CHECK(opened.dump.kind == Kind::kLive);
  CHECK_FALSE(read_processors(opened.kernel).at(0).crashed);
}

TEST_CASE("kernel dumps that are not read are refused by name") {
  ByteBuffer bytes = writers::write_kernel_dump(made_up_watchdog(KernelDumpType::kSummary));
  const auto refusal = [&bytes] { return testing::error_from([&] { read_dump(MemorySource(bytes)); }).detail(); };
  CHECK(contains(refusal(), "summary"));
  std::ranges::copy(kernel_header::kMagic32, bytes.begin());
  CHECK(contains(refusal(), "32-bit"));
}

TEST_CASE("an ARM64 triage dump gives its header, modules and events, and borrows no x64 offset") {
  ByteWriter out;
  out.bytes(writers::write_kernel_dump(made_up_watchdog(KernelDumpType::kTriage)));
  out.patch(kernel_header::kMachine, kernel_header::kMachineArm64);
  OpenedKernel opened(out.take());
  CHECK(opened.dump.machine == Machine::kArm64);
  CHECK(opened.dump.modules.size() == 2);
  CHECK(opened.loggers().all.at(0).events == testing::kDumpEvents);
  CHECK_FALSE(read_processors(opened.kernel).at(1).deep_idle);
}

TEST_CASE("page tables give large and transition pages, and tell unmapped from left out") {
  ByteWriter out;
  out.fill(5 * kPageSize).fill(kPageSize, 0x5A);
  const auto entry = [&out](size_t table, size_t index, uint64_t value) {
    out.patch(table * kPageSize + index * 8, value);
  };
  entry(1, 0, 0x2001);
  entry(2, 0, 0x3001);
  entry(2, 1, 0x8000'0000'0000'1081);  // 1 GiB, with the PAT and no-execute bits
  entry(3, 0, 0x4001);
  entry(3, 1, 0x81);  // 2 MiB
  entry(3, 2, 0x99'0001);
  entry(4, 1, 0x5800);  // in transition
  entry(4, 2, 0x5C00);  // a prototype
  entry(4, 3, 0x77'0001);
  const MemorySource file(out.view());
  const PagedMemory memory(std::make_shared<ListedMemory>(file, std::vector<Extent>{{0, out.size(), 0}}), 0x1002);
  for (const uint64_t address : {0x1000U, 0x20'5000U, 0x4000'5000U}) CHECK(memory.value<uint8_t>(address) == 0x5A);
  for (const uint64_t address : {0x2000ULL, 0x60'0000ULL, 0x1'0000'0000'1000ULL}) {
    CHECK(memory.bytes(address, 1).empty());
    CHECK(memory.why_absent(address) == Absence::kNotMapped);
  }
  for (const uint64_t address : {0x3000U, 0x40'0000U}) CHECK(memory.why_absent(address) == Absence::kNotInDump);
}

TEST_CASE("a list is walked from both ends, and a loop or the limit ends the walk") {
  ByteWriter out;
  for (const uint64_t link : {16, 48, 32, 0, 16, 16, 0, 32}) out.u64(link);  // the second entry leads back to the first
  const MemorySource file(out.view());
  const ListedMemory memory(file, {{0, out.size(), 0}});
  CHECK(walk_list(memory, 0, 10).links == std::vector<uint64_t>{16, 32, 48});
  CHECK_FALSE(walk_list(memory, 0, 10).complete);
  CHECK(walk_list(memory, 0, 1).links.size() == 1);
}

TEST_CASE("threads have names, ages, and suspend and freeze counts, on each known build and by a PDB") {
  for (const uint32_t build : {19041U, 22000U, 22621U, 26100U, testing::kUnknownBuild}) {
    writers::KernelDumpSpec spec = made_up_watchdog();
    spec.os_build = build;
    if (is_known_build(build)) spec.layout_build = build;
    const OpenedKernel opened(writers::write_kernel_dump(spec),
                              is_known_build(build) ? ByteBuffer() : testing::made_up_kernel_pdb(spec));
    const Tasks tasks = opened.tasks();
    CHECK(tasks.warnings.empty());
    CHECK((tasks.processes.at(1).name == "service.exe" && tasks.processes[1].is_debugged));
    REQUIRE(tasks.threads.size() == 2);
    CHECK((tasks.threads[0].faulted && tasks.threads[0].registers->ip == spec.bug_check.registers->ip));
    const Thread& main = tasks.threads[1];
    CHECK((main.name == "main" && main.created == spec.threads[1].created));
    CHECK((main.suspend_count == 2U && main.freeze_count == 1U));
    CHECK(cpu::wait_reason_name(*main.wait_reason) == "Suspended");
    CHECK(main.registers->sp() == spec.threads[1].registers->sp());
    CHECK(read_processors(opened.kernel).at(2).deep_idle == true);
  }
}

TEST_CASE("a thread's freeze count is bit 14 of its flags, whatever the others hold") {
  constexpr uint64_t kThreadFlags = 0x78;
  constexpr uint32_t kFreezeBit = 1U << 14;
  const uint64_t thread = OpenedKernel(made_up_watchdog()).tasks().threads.at(1).object;
  for (const uint32_t flags : {kFreezeBit, ~kFreezeBit, UINT32_MAX}) {
    writers::KernelDumpSpec spec = made_up_watchdog();
    spec.memory.push_back({thread + kThreadFlags, ByteWriter().u32(flags).take()});
    CHECK(OpenedKernel(spec).tasks().threads.at(1).freeze_count == (flags == ~kFreezeBit ? 0U : 1U));
  }
}

TEST_CASE("without offsets nothing is guessed, and buffers are recovered by scanning") {
  writers::KernelDumpSpec spec = made_up_watchdog();
  spec.os_build = testing::kUnknownBuild;
  OpenedKernel opened(spec);
  CHECK(contains(opened.tasks().warnings.at(0), "PDB"));
  CHECK(read_processors(opened.kernel).at(1).idle == true);
  CHECK_FALSE(read_processors(opened.kernel).at(1).deep_idle);
  const Loggers loggers = opened.loggers();
  REQUIRE(loggers.all.size() == 1);
  CHECK(loggers.all[0].source == LoggerSource::kScan);
  CHECK(loggers.all[0].events == testing::kDumpEvents);
  CHECK(opened.last_event_before_dump() == kLastEventAge);
}

TEST_CASE("each clock gives the same times, listed or scanned") {
  for (const etl::ClockType clock : {etl::ClockType::kSystemTime, etl::ClockType::kCpuCycles}) {
    writers::KernelDumpSpec spec = made_up_watchdog();
    spec.loggers[0].clock = clock;
    for (Event& event : spec.loggers[0].events) {
      event.raw_time = clock == etl::ClockType::kCpuCycles ? event.raw_time * 300
                                                           : event.raw_time + spec.time.plus(-spec.uptime).ticks;
    }
    CHECK(OpenedKernel(spec).last_event_before_dump() == kLastEventAge);
    spec.has_etw_data = false;
    CHECK(OpenedKernel(spec).loggers().were_scanned);
    CHECK(OpenedKernel(spec).last_event_before_dump() == kLastEventAge);
  }
}

TEST_CASE("processors that spin on an IPI are not taken for idle ones") {
  constexpr Nanos kEnd = 100 * kNanosPerSecond;
  // The second sent its IPI from the idle thread.
  std::vector<Processor> processors = {{.cpu = 0, .idle = false, .waits_on_ipi = true},
                                       {.cpu = 1, .idle = true, .waits_on_ipi = true},
                                       {.cpu = 2, .idle = true, .waits_on_ipi = false}};
  const std::vector<std::optional<Nanos>> last = {1000, 2000, 3000};
  const Stall stall = find_stall({0x133}, processors, last, kEnd).value();
  CHECK(stall.cpus == std::vector<uint32_t>{2});
  CHECK(stall.waiting_cpus == std::vector<uint32_t>{0, 1});
  CHECK(stall.stopped == TimeRange{3000, 3001});
  processors[2].waits_on_ipi = true;
  CHECK_FALSE(find_stall({0x133}, processors, last, kEnd));
}

TEST_CASE("processors never woke only if they stopped together and were called") {
  constexpr Nanos kEnd = 100 * kNanosPerSecond;
  std::vector<Processor> processors;
  std::vector<std::optional<Nanos>> last;
  for (uint32_t cpu = 0; cpu < 24; ++cpu) {
    processors.push_back({.cpu = cpu, .idle = cpu != 10, .deep_idle = cpu != 10, .waits_on_ipi = cpu == 10});
    last.emplace_back(cpu == 11 ? kEnd : kEnd - 20 * kNanosPerSecond + cpu * 1'000'000);
  }
  const std::optional<Stall> stall = find_stall({0x133}, processors, last, kEnd);
  CHECK(stall->cpus.size() == 22);
  CHECK(stall->waiting_cpus == std::vector<uint32_t>{10});
  CHECK(stall->stopped->to - stall->stopped->from == 23'000'001);
  CHECK_FALSE(find_stall({0xE2}, processors, last, kEnd));
  CHECK_FALSE(find_stall({0x133}, processors, last, kEnd - 20 * kNanosPerSecond + 500'000'000));

  last.assign(24, std::nullopt);
  CHECK(find_stall({0x133}, processors, last, kEnd)->cpus.size() == 23);
  processors[10].waits_on_ipi = false;
  CHECK_FALSE(find_stall({0x133}, processors, last, kEnd));
}

TEST_CASE("a guest is told by its drivers or its firmware, and a host is not one") {
  const auto product = [](const std::vector<std::string>& drivers, const Guid& tag = {},
                          std::string_view firmware = "") {
    writers::KernelDumpSpec spec{.tagged = {{tag, ByteBuffer(firmware.begin(), firmware.end())}}};
    for (const std::string& driver : drivers) spec.modules.push_back({.path = driver});
    return detect_virtual_machine(OpenedKernel(spec).dump).value_or(VirtualMachine()).product;
  };
  using namespace std::string_view_literals;
  CHECK(product({"vmci.sys", "vsock.sys", "VBoxDrv.sys", "vmbus.sys", "vmbusr.sys", "winhvr.sys", "myvmmouse.sys"})
            .empty());
  CHECK(product({"winhv.sys", "vmbus.sys"}) == "Hyper-V");
  CHECK(product({"vmbus.sys", "VBoxGuest.sys"}) == "VirtualBox");
  CHECK(product({}, kAcpiTag, "FACP....\x01.BOCHS BXPC") == "QEMU or KVM");
  CHECK(product({}, kSmbiosTag, "........\x01\x04..Microsoft Corporation\0Virtual Machine\0\0"sv) == "Hyper-V");
  CHECK(product({}, kSmbiosTag, "........\x01\x04..Microsoft Corporation\0Surface\0\0\x0B\x04..VMware ready\0\0"sv)
            .empty());
}

TEST_CASE("a cut-off or mutated kernel dump gives what can be read") {
  std::mt19937 random(5);
  for (const KernelDumpType type : {KernelDumpType::kTriage, KernelDumpType::kFull, KernelDumpType::kKernelBitmap,
                                    KernelDumpType::kDebuggerComplete}) {
    writers::KernelDumpSpec spec = made_up_watchdog(type);
    spec.loggers[0].events.resize(40);
    const ByteBuffer whole = writers::write_kernel_dump(spec);
    std::vector<size_t> filled;  // most of a dump is zeros that nothing reads
    for (size_t at = kernel_header::kSize; at < whole.size(); ++at) {
      if (whole[at] != 0 && (whole[at - 1] == 0 || whole[at - 1] + 1 != whole[at])) filled.push_back(at);
    }
    for (int round = 0; round < 40; ++round) {
      ByteBuffer bytes = whole;
      const bool is_cut = round % 4 == 0;
      if (is_cut) bytes.resize(filled[random() % filled.size()]);
      for (int count = 0; count < 20 && !is_cut; ++count)
        bytes[filled[random() % filled.size()]] = static_cast<uint8_t>(random());
      OpenedKernel opened(std::move(bytes));
      const Loggers loggers = opened.loggers();
      CHECK(opened.dump.bug_check->code == 0x133);
      CHECK(opened.tasks().threads.size() < 10);
      if (is_cut) CHECK_FALSE(opened.dump.warnings.empty());
    }
  }
}

TEST_CASE("the real triage dump gives its known idle sets, thread and events") {
  const auto bytes = testing::shared_data("dumps/triage_x64.dmp");
  if (!bytes) return;
  OpenedKernel opened(*bytes);
  CHECK(opened.dump.warnings.empty());
  CHECK(opened.dump.modules.size() == 151);
  CHECK(opened.dump.module_at(opened.dump.exception->registers->ip)->name() == "amdppm.sys");
  uint32_t idle = 0;
  uint32_t deep_idle = 0;
  for (const Processor& processor : read_processors(opened.kernel)) {
    idle |= uint32_t{*processor.idle} << processor.cpu;
    deep_idle |= uint32_t{*processor.deep_idle} << processor.cpu;
  }
  CHECK(idle == 0xFFDE);
  CHECK(deep_idle == 0xFFDA);
  const Tasks tasks = opened.tasks();
  CHECK((tasks.threads.at(0).tid == 264 && tasks.threads[0].faulted && tasks.processes.at(0).name == "System"));
  const Loggers loggers = opened.loggers();
  CHECK(loggers.warnings.empty());
  CHECK((loggers.all.size() == 3 && loggers.all[0].events == 107));
  CHECK_FALSE(detect_virtual_machine(opened.dump));
}

}  // namespace
}  // namespace etwlens::dump
