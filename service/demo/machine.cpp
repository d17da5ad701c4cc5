#include <string>

#include "decoder/base/text.h"
#include "decoder/writers/kernel_events.h"
#include "service/demo/programs.h"

namespace etwlens::demo {
namespace {

using writers::At;
using writers::Life;

struct Program {
  writers::Process process;
  std::vector<writers::Thread> threads;
  std::vector<Binary> binaries;
};

Program user_program(writers::Process process, std::vector<writers::Thread> threads, std::vector<Binary> binaries) {
  process.name = base_name(binaries.front().path);
  for (writers::Thread& thread : threads) {
    thread.pid = process.pid;
    if (thread.start_address == 0) thread.start_address = binaries.front() + 0x1000;
  }
  binaries.insert(binaries.end(), {kNtdll, kKernel32, kRuntime});
  return {std::move(process), std::move(threads), std::move(binaries)};
}

std::vector<Program> lasting_programs() {
  return {
      {{.pid = 0, .name = "Idle"}, {{.pid = 0, .tid = 0}}, {kKernel, kTcpip}},
      {{.pid = kSystemPid, .name = "System"}, {{.pid = kSystemPid, .tid = kSystemTid}}},
      user_program(
          {.pid = kServicesPid, .parent_pid = kSystemPid, .command_line = R"(C:\Windows\System32\services.exe)"},
          {{.tid = kServicesPid + 4}}, {kServices}),
      user_program(
          {.pid = kExplorerPid, .parent_pid = kServicesPid, .command_line = R"(C:\Windows\explorer.exe)", .session = 1},
          {{.tid = kExplorerTid}}, {kExplorer}),
      user_program(
          {.pid = kInventoryPid, .parent_pid = kServicesPid, .command_line = R"(C:\MadeUp\inventory.exe --port 5433)"},
          {{.tid = kQueryTid, .name = "query"}}, {kInventory, kSockets}),
      user_program(
          {.pid = kLeakerPid, .parent_pid = kServicesPid, .command_line = R"(C:\MadeUp\orders.exe --port 8443)"},
          {{.tid = kListenerTid, .name = "listener"},
           {.tid = kWorkerTid, .name = "order worker", .start_address = entry_of("orders!Worker::run")}},
          {kOrders, kPricing, kSockets}),
  };
}

void add_program(Events& events, Life life, At at, const Program& program) {
  events.push_back(process(life, at, program.process));
  for (const writers::Thread& about : program.threads) events.push_back(thread(life, at, about));
  for (const Binary& binary : program.binaries) {
    const writers::Image about{program.process.pid, std::string(binary.path), binary.base, binary.size,
                               kProgramLinkTime};
    events.insert(events.end(), {image_id(at, about), image_pdb(at, about, pdb_of(binary)), image(life, at, about)});
  }
}

}  // namespace

Events machine_events() {
  Events events;
  for (const Program& program : lasting_programs()) {
    add_program(events, Life::kRundownStart, at_ms(0), program);
    add_program(events, Life::kRundownEnd, at_ms(kDurationMs), program);
  }
  const Program report = user_program(
      {.pid = kReportPid, .parent_pid = kExplorerPid, .command_line = R"(C:\MadeUp\report.exe --today)", .session = 1},
      {{.tid = kReportTid}}, {kReport});
  add_program(events, Life::kStart, at_ms(kReportStartMs), report);
  add_program(events, Life::kEnd, at_ms(kReportEndMs), report);
  return events;
}

}  // namespace etwlens::demo
