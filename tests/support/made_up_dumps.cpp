#include "tests/support/made_up_dumps.h"

#include <map>

#include "decoder/dump/tasks.h"
#include "decoder/pe/pe_file.h"
#include "decoder/writers/pdb_writer.h"
#include "decoder/writers/power_events.h"

namespace etwlens::testing {
namespace {

constexpr Guid kDumpPdbGuid = "0f45b791-9a96-46f9-bf8f-2d6076ea421a"_guid;
constexpr uint32_t kDumpPdbAge = 0x11;

dump::Registers registers_at(uint64_t ip, uint64_t sp) {
  return {ip, {1, 2, 3, 4, sp, sp + 0x40, 7, 8}};
}

ByteBuffer counting_bytes(size_t size) {
  ByteBuffer bytes(size);
  for (size_t index = 0; index < size; ++index) bytes[index] = static_cast<uint8_t>(index % 251);
  return bytes;
}

}  // namespace

writers::MinidumpSpec made_up_crash(dump::Machine machine) {
  writers::MinidumpSpec spec{.machine = machine, .cpus = 4, .process = {.pid = 40}};
  spec.modules = {
      {0x40'0000, 0x5000, 0x5AB38077, 9, R"(C:\Made Up\app.exe)", "app.pdb", pe::pdb_key(kDumpPdbGuid, kDumpPdbAge)},
      {0x7700'0000, 0x9000, 0x59B0D8F3, 0, R"(C:\Windows\ntdll.dll)"}};
  spec.threads = {{.tid = 44, .registers = registers_at(0x7700'1000, 0x1'0010), .stack = {0x1'0000, 0x100}},
                  {.tid = 48,
                   .name = "helper",
                   .created = spec.time.plus(-90 * kNanosPerSecond),
                   .start_address = 0x40'2000,
                   .suspend_count = 2,
                   .registers = registers_at(0x7700'2000, 0x2'0010)}};
  spec.exception = {0xC0000005, 0x40'1234, 44, {0, 0x10}, registers_at(0x40'1234, 0x1'0080)};
  spec.memory = {
      {0x1'0000, counting_bytes(0x100)}, {0x1'0100, ByteBuffer(0x10, 0xAA)}, {0x40'1000, counting_bytes(0x1000)}};
  return spec;
}

writers::KernelDumpSpec made_up_watchdog(dump::KernelDumpType type) {
  constexpr uint64_t kStack = 0xFFFF'9000'0000'0000;
  constexpr int64_t kAsleep = 3590 * dump::kTicksPerSecond;
  writers::KernelDumpSpec spec{.type = type, .silo_globals_rva = 0x4000};
  spec.bug_check = {
      .code = 0x133, .parameters = {1, 0x1E00}, .registers = registers_at(kDumpKernelBase + 0x1010, kStack)};
  spec.modules = {{kDumpKernelBase, 0x8000, 0x1234, 0, R"(\SystemRoot\system32\ntoskrnl.exe)", "ntkrnlmp.pdb",
                   pe::pdb_key(kDumpPdbGuid, kDumpPdbAge)},
                  {kDumpDriverBase, 0x3000, 0x5678, 0, R"(\SystemRoot\System32\drivers\disk.sys)"}};
  spec.processes = {{.pid = 4, .name = "System"},
                    {.pid = 40, .name = "service.exe", .parent_pid = 4, .freeze_count = 1, .is_debugged = true}};
  spec.threads = {{.tid = 8, .pid = 4, .state = dump::kThreadRunning},
                  {.tid = 44,
                   .pid = 40,
                   .name = "main",
                   .created = spec.time.plus(-60 * kNanosPerSecond),
                   .suspend_count = 2,
                   .registers = registers_at(kDumpKernelBase + 0x2000, kStack + 0x1'0800),
                   .stack = {kStack + 0x1'0000, 0x6000},
                   .freeze_count = 1,
                   .wait_reason = 5}};
  spec.processors.assign(4, {{.deep_idle = true, .froze = false}});
  spec.processors[0] = {{.waits_on_ipi = true, .ipi_targets = 3, .registers = spec.bug_check.registers}, 8};
  writers::DumpedLogger& logger = spec.loggers.emplace_back();
  for (size_t index = 0; index < kDumpEvents; ++index) {
    // One every millisecond. Processor 0's go on for 9.9 s more.
    const auto cpu = static_cast<uint16_t>(index % 4);
    const int64_t time = kAsleep - static_cast<int64_t>(kDumpEvents - 1 - index) * 10'000 + (cpu == 0 ? 99'000'000 : 0);
    logger.events.push_back(
        writers::routine_run({time, cpu}, interrupts::Variety::kOrdinaryDpc, kDumpDriverBase + 0x1000, 0));
  }
  spec.memory = {{kDumpPattern, counting_bytes(3 * dump::kPageSize)}};
  return spec;
}

ByteBuffer made_up_kernel_pdb(const writers::KernelDumpSpec& spec) {
  std::map<std::string_view, std::vector<symbols::Field>> fields;
  for (const auto& [type, name, member] : dump::known_members(spec.layout_build)) {
    fields[type].push_back({std::string(name), member.offset, member.size, member.bit_position, member.bit_count});
  }
  writers::PdbSpec pdb{.guid = kDumpPdbGuid,
                       .age = kDumpPdbAge,
                       .functions = {{"KeBugCheckEx", 0x1000, 0x100}},
                       .public_data = {{"PspHostSiloGlobals", spec.silo_globals_rva}}};
  for (const auto& [type, its_fields] : fields) pdb.types.push_back({std::string(type), 0x1'0000, its_fields});
  return writers::write_pdb(pdb);
}

}  // namespace etwlens::testing
