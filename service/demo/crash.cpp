#include "service/demo/crash.h"

#include "decoder/dump/tasks.h"
#include "decoder/pe/pe_file.h"
#include "decoder/writers/power_events.h"
#include "service/demo/programs.h"

namespace etwlens::demo {
namespace {

constexpr uint16_t kCrashCpus = 8;
constexpr uint16_t kWaitingCpu = 2;

// Since the boot.
constexpr int64_t kFirstKeptMs = 3'585'000;
constexpr int64_t kAsleepMs = 3'590'000;
constexpr int64_t kCrashMs = 3'600'000;
constexpr int64_t kTickMs = 16;
constexpr int64_t kNanosPerMs = 1'000'000;

constexpr uint32_t kDpcWatchdogViolation = 0x133;
constexpr uint64_t kAllowedTicks = (kCrashMs - kAsleepMs) / kTickMs;
constexpr uint8_t kWaitsForWork = 15;
constexpr uint64_t kCrashStacks = 0xFFFF'9A80'1000'0000;
constexpr uint64_t kCrashStackSize = 0x6000;

dump::Module dumped_module(const Binary& binary) {
  const writers::PdbIdentity pdb = pdb_of(binary);
  return {.base = binary.base,
          .size = static_cast<uint32_t>(binary.size),
          .time_stamp = kProgramLinkTime,
          .path = std::string(binary.path),
          .pdb = pdb.path,
          .pdb_key = pe::pdb_key(pdb.guid, pdb.age)};
}

dump::AddressRange crash_stack(uint32_t tid) {
  return {kCrashStacks + tid * kCrashStackSize, kCrashStackSize};
}

dump::Registers stopped_in(std::string_view function, uint32_t tid) {
  dump::Registers registers{.ip = address_in(function)};
  registers.general[dump::Registers::kSp] = crash_stack(tid).address + kCrashStackSize / 2;
  return registers;
}

dump::Thread dumped_thread(uint32_t pid, uint32_t tid, std::string name, FileTime created) {
  return {.tid = tid,
          .pid = pid,
          .name = std::move(name),
          .created = created,
          .registers = stopped_in("ntoskrnl!KiSwapContext", tid),
          .stack = crash_stack(tid),
          .wait_reason = kWaitsForWork};
}

// The functions are the kernel's, innermost first.
writers::DumpedBytes dumped_stack(uint32_t tid, const std::vector<std::string_view>& functions) {
  return {stopped_in(functions.front(), tid).sp(), stack_bytes(call_stack(functions))};
}

std::vector<writers::DumpedBytes> crash_stacks() {
  return {
      dumped_stack(kSystemTid, {"ntoskrnl!KiSwapContext", "ntoskrnl!KiSwapThread", "ntoskrnl!KeWaitForSingleObject",
                                "ntoskrnl!ExpWorkerThread", "ntoskrnl!KiStartSystemThread"}),
      dumped_stack(kListenerTid, {"ntoskrnl!KiSwapContext", "ntoskrnl!KiSwapThread", "ntoskrnl!KeWaitForSingleObject",
                                  "ntoskrnl!NtWaitForSingleObject", "ntoskrnl!KiSystemCall64"}),
      dumped_stack(kWorkerTid, {"ntoskrnl!KeBugCheckEx", "ntoskrnl!KeAccumulateTicks", "ntoskrnl!KiInterruptDispatch",
                                "ntoskrnl!NtDeviceIoControlFile", "ntoskrnl!KiSystemCall64"})};
}

// Every processor runs timers until it falls asleep. The one that waits for them still takes clock interrupts.
Events last_interrupts() {
  const uint64_t timer = entry_of("ntoskrnl!KiTimerExpiration");
  const uint64_t clock = entry_of("ntoskrnl!KeAccumulateTicks");
  Events events;
  for (uint16_t cpu = 0; cpu < kCrashCpus; ++cpu) {
    const int64_t period = kTickMs * (3 + cpu);
    for (int64_t ms = kFirstKeptMs + cpu; ms < kAsleepMs; ms += period) {
      events.push_back(writers::routine_run(at_ms(ms, cpu), interrupts::Variety::kTimerDpc, timer, 40 + ms % 90));
    }
  }
  for (int64_t ms = kAsleepMs; ms < kCrashMs; ms += kTickMs) {
    events.push_back(writers::routine_run(at_ms(ms, kWaitingCpu), interrupts::Variety::kLineIsr, clock, 15));
  }
  return events;
}

}  // namespace

writers::KernelDumpSpec watchdog_crash() {
  writers::KernelDumpSpec spec{.uptime = kCrashMs * kNanosPerMs};
  const FileTime boot = spec.time.plus(-spec.uptime);
  const dump::Registers crashed = stopped_in("ntoskrnl!KeBugCheckEx", kWorkerTid);
  spec.bug_check = {.code = kDpcWatchdogViolation, .parameters = {1, kAllowedTicks}, .registers = crashed};
  spec.modules = {dumped_module(kKernel), dumped_module(kTcpip)};
  spec.processes = {{.pid = kSystemPid, .name = "System", .created = boot},
                    {.pid = kLeakerPid, .name = "orders.exe", .created = boot, .parent_pid = kServicesPid}};
  spec.threads = {dumped_thread(kSystemPid, kSystemTid, "", boot),
                  dumped_thread(kLeakerPid, kListenerTid, "listener", boot),
                  dumped_thread(kLeakerPid, kWorkerTid, "worker", boot)};
  spec.threads.back().state = dump::kThreadRunning;
  spec.processors.assign(kCrashCpus, {{.deep_idle = true, .froze = false}});
  spec.processors[kWaitingCpu] = {{.waits_on_ipi = true, .ipi_targets = kCrashCpus - 1, .registers = crashed},
                                  kWorkerTid};
  spec.loggers = {{.events = last_interrupts()}};
  spec.memory = crash_stacks();
  return spec;
}

}  // namespace etwlens::demo
