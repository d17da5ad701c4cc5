#include "service/demo/hang.h"

#include "decoder/dump/tasks.h"
#include "decoder/waits/scene.h"
#include "decoder/writers/alpc_events.h"

namespace etwlens::demo {
namespace {

constexpr int64_t kDeadlockAtMs = 280'000;
constexpr uint32_t kLicenceCheckTid = 4340;
constexpr uint32_t kLicenceServerTid = 3508;
constexpr uint32_t kTrayTid = 2932;

constexpr uint32_t kLiveSystemDump = 0x161;
constexpr uint32_t kConsolePid = 460;
constexpr uint32_t kConsoleInputTid = 464;
constexpr uint32_t kConsoleNotifyTid = 472;
constexpr uint32_t kDebuggerPid = 3400;
constexpr uint32_t kDebuggerTid = 3404;
constexpr Nanos kHungFor = 1400 * kNanosPerSecond;

}  // namespace

Events deadlock_events() {
  const writers::Thread check{kLeakerPid, kLicenceCheckTid, "licence check"};
  const writers::Thread server{kInventoryPid, kLicenceServerTid, "licence server"};
  const writers::Thread tray{kExplorerPid, kTrayTid, "tray"};
  Events events;
  for (const writers::Thread& about : {check, server, tray}) {
    events.push_back(thread(writers::Life::kRundownStart, at_ms(0), about));
  }
  // The server takes the tray's request, and calls back into a thread that then calls it.
  const int64_t time = at_ms(kDeadlockAtMs).time;
  events.push_back(alpc(waits::AlpcStep::kSend, {time + 10}, server, 2));
  events.push_back(alpc(waits::AlpcStep::kReceive, {time + 11}, check, 2));
  for (const Events& call : {alpc_call(time, tray, server, 1), alpc_call(time + 20, check, server, 3)}) {
    events.insert(events.end(), call.begin(), call.end());
  }
  events.push_back(alpc(waits::AlpcStep::kWaitForReply, {time + 30}, server, 2));
  return events;
}

writers::KernelDumpSpec debugger_hang() {
  writers::KernelDumpSpec spec;
  spec.bug_check.code = kLiveSystemDump;
  spec.modules = {
      {.base = kKernel.base, .size = static_cast<uint32_t>(kKernel.size), .path = std::string(kKernel.path)}};
  spec.processes = {{.pid = kConsolePid, .name = "csrss.exe"},
                    {.pid = kDebuggerPid, .name = "ntsd.exe"},
                    {.pid = kInventoryPid,
                     .name = "inventory.exe",
                     .parent_pid = kDebuggerPid,
                     .freeze_count = 1,
                     .is_debugged = true},
                    {.pid = kLeakerPid, .name = "orders.exe"}};
  spec.threads = {
      {.tid = kConsoleInputTid, .pid = kConsolePid, .name = "console input", .wait_reason = waits::kUserRequest},
      {.tid = kConsoleNotifyTid, .pid = kConsolePid, .name = "notify", .wait_reason = waits::kWrLpcReply},
      {.tid = kDebuggerTid, .pid = kDebuggerPid, .wait_reason = waits::kWrLpcReply},
      {.tid = kQueryTid,
       .pid = kInventoryPid,
       .name = "query",
       .suspend_count = 1,
       .wait_reason = waits::kHeldSuspended},
      {.tid = kWorkerTid, .pid = kLeakerPid, .name = "order worker", .wait_reason = waits::kWrLpcReply},
      {.tid = kListenerTid, .pid = kLeakerPid, .name = "listener", .wait_reason = waits::kUserRequest}};
  const auto call = [](const char* port, std::optional<uint32_t> tid, uint32_t pid) {
    return waits::Wait{waits::Kind::kAlpc, port, tid, pid, false, kHungFor};
  };
  spec.waits = {{kDebuggerTid, call("ApiPort", kConsoleInputTid, kConsolePid)},
                {kConsoleNotifyTid, call("InventoryPort", std::nullopt, kInventoryPid)},
                {kWorkerTid, call("InventoryPort", kQueryTid, kInventoryPid)},
                {kListenerTid, {waits::Kind::kMutex, "OrderQueueLock", kWorkerTid, kLeakerPid, false, kHungFor / 2}}};
  return spec;
}

}  // namespace etwlens::demo
