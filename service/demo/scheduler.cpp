#include "service/demo/scheduler.h"

#include <algorithm>
#include <map>

#include "decoder/writers/cpu_events.h"
#include "service/demo/programs.h"

namespace etwlens::demo {
namespace {

using Calls = std::vector<std::string_view>;  // innermost first

constexpr uint8_t kWaitExecutive = 0;
constexpr uint8_t kWaitUserRequest = 6;
constexpr uint8_t kWaitWindowMessage = 13;
constexpr uint8_t kWaitQueue = 15;
constexpr uint8_t kWaitPreempted = 32;

constexpr uint32_t kStatusPending = 0x103;
constexpr uint32_t kStatusNameNotFound = 0xC000'0034;

// In raw time.
constexpr uint32_t kLeastLatency = 150;
constexpr uint32_t kLatencySpread = 900;

Calls called_from(Calls inner, const Calls& outer) {
  inner.insert(inner.end(), outer.begin(), outer.end());
  return inner;
}

struct Cast {
  uint32_t pid = 0;
  uint8_t wait_reason = 0;
  Calls waits_in;  // for a DPC to wake it
  // Another thread may end a wait of another kind.
  uint32_t waker_tid = kNoId;
  Calls waits_for_waker_in;
  Calls woken_from;
};

const Cast& cast_of(uint32_t tid) {
  static const Calls wait = {"ntoskrnl!KiSwapContext", "ntoskrnl!KiSwapThread", "ntoskrnl!KeWaitForSingleObject"};
  static const Calls user_wait =
      called_from(wait, {"ntoskrnl!NtWaitForSingleObject", "ntoskrnl!KiSystemCall64", "ntdll!NtWaitForSingleObject"});
  static const Calls read = called_from(wait, {"ntoskrnl!NtReadFile", "ntoskrnl!KiSystemCall64", "ntdll!NtReadFile"});
  static const Calls set = {"ntoskrnl!KiReadyThread", "ntoskrnl!KeSetEvent"};
  static const Calls inventory =
      called_from(user_wait, {"ws2_32!recv", "inventory!QueryServer::run", "inventory!main"});
  static const std::map<uint32_t, Cast> cast = {
      {kSystemTid,
       {kSystemPid, kWaitQueue, called_from(wait, {"ntoskrnl!ExpWorkerThread", "ntoskrnl!KiStartSystemThread"})}},
      {kExplorerTid, {kExplorerPid, kWaitWindowMessage, user_wait}},
      {kListenerTid,
       {kLeakerPid, kWaitUserRequest, called_from(user_wait, {"ws2_32!recv", "orders!Listener::run", "orders!main"})}},
      {kReportTid, {kReportPid, kWaitExecutive, called_from(read, {"kernel32!ReadFile", "report!main"})}},
      {kWorkerTid,
       {kLeakerPid, kWaitUserRequest,
        called_from(user_wait, {"ws2_32!recv", "orders!Worker::check_stock", "orders!Worker::run"}), kListenerTid,
        called_from(user_wait, {"kernel32!WaitForSingleObject", "orders!OrderQueue::pop", "orders!Worker::run"}),
        called_from(set, {"ntoskrnl!NtSetEvent", "ntoskrnl!KiSystemCall64", "ntdll!NtSetEvent", "kernel32!SetEvent",
                          "orders!OrderQueue::push", "orders!Listener::run", "orders!main"})}},
      {kQueryTid,
       {kInventoryPid, kWaitUserRequest, inventory, kWorkerTid, inventory,
        called_from(
            set, {"tcpip!TcpSend", "ntoskrnl!NtDeviceIoControlFile", "ntoskrnl!KiSystemCall64",
                  "ntdll!NtDeviceIoControlFile", "ws2_32!send", "orders!Worker::check_stock", "orders!Worker::run"})}}};
  return cast.at(tid);
}

writers::OwnedEvent stack_of_thread(writers::At at, uint32_t tid, const Calls& calls) {
  const uint32_t pid = cast_of(tid).pid;
  return stack_walk(at, {at.time, pid, tid}, pid == kSystemPid ? call_stack(calls) : thread_stack(call_stack(calls)));
}

struct KernelRequest {
  uint32_t tid = 0;
  uint32_t percent = 0;  // of its thread's turns
  uint32_t status = 0;
  Calls calls;  // the first is the kernel's routine
};

const std::vector<KernelRequest>& system_requests() {
  static const Calls socket = {"ntoskrnl!NtDeviceIoControlFile", "ntoskrnl!KiSystemCall64",
                               "ntdll!NtDeviceIoControlFile"};
  static const std::vector<KernelRequest> requests = {
      {kListenerTid, 100, kStatusPending, called_from(socket, {"ws2_32!recv", "orders!Listener::run", "orders!main"})},
      {kWorkerTid, 30, 0, called_from(socket, {"ws2_32!send", "orders!Worker::check_stock", "orders!Worker::run"})},
      // It looks for a file of special prices that nobody has made.
      {kWorkerTid,
       20,
       kStatusNameNotFound,
       {"ntoskrnl!NtCreateFile", "ntoskrnl!KiSystemCall64", "ntdll!NtCreateFile", "pricing!price_line",
        "orders!Worker::price_order", "orders!Worker::run"}},
      {kQueryTid, 50, 0, called_from(socket, {"ws2_32!send", "inventory!QueryServer::run", "inventory!main"})},
      {kReportTid,
       60,
       0,
       {"ntoskrnl!NtReadFile", "ntoskrnl!KiSystemCall64", "ntdll!NtReadFile", "kernel32!ReadFile", "report!main"}}};
  return requests;
}

}  // namespace

void Scheduler::run(writers::At at, uint32_t tid, uint32_t chance) {
  if (running_[at.cpu] != tid) {
    switch_out(at, tid);
    if (tid != cpu::kIdleTid) switch_in(at, tid, chance);
    running_[at.cpu] = tid;
  }
  make_system_call({at.time + at_ms(10).time, at.cpu}, tid, chance);
}

void Scheduler::switch_out(writers::At at, uint32_t new_tid) {
  writers::Switch change{running_[at.cpu], new_tid, cpu::ThreadState::kRunning};
  if (change.old_tid == kReportTid && at.time >= at_ms(kReportEndMs - 1000).time) {
    change.old_state = cpu::ThreadState::kTerminated;
  } else if (change.old_tid == kReportTid && new_tid != cpu::kIdleTid) {
    change = {kReportTid, new_tid, cpu::ThreadState::kReady, kWaitPreempted};
    preempted_.insert(kReportTid);
  } else if (change.old_tid != cpu::kIdleTid) {
    change = {change.old_tid, new_tid, cpu::ThreadState::kWaiting, cast_of(change.old_tid).wait_reason};
  }
  events_.push_back(context_switch(at, change));
}

void Scheduler::switch_in(writers::At at, uint32_t tid, uint32_t chance) {
  if (preempted_.erase(tid) != 0) {
    events_.push_back(stack_of_thread(at, tid,
                                      {"ntoskrnl!KiSwapContext", "ntoskrnl!KiQuantumEnd", "ucrtbase!qsort",
                                       "report!Report::sort_orders", "report!main"}));
    return;
  }
  const Cast& cast = cast_of(tid);
  const auto waker_cpu = static_cast<uint16_t>(std::ranges::find(running_, cast.waker_tid) - running_.begin());
  const bool by_dpc = waker_cpu == kCpus;
  const writers::At woken{std::max<int64_t>(0, at.time - kLeastLatency - chance % kLatencySpread),
                          by_dpc ? at.cpu : waker_cpu};
  events_.push_back(ready_thread(woken, tid, by_dpc));
  if (!by_dpc) events_.push_back(stack_of_thread(woken, cast.waker_tid, cast.woken_from));
  events_.push_back(stack_of_thread(at, tid, by_dpc ? cast.waits_in : cast.waits_for_waker_in));
}

void Scheduler::make_system_call(writers::At at, uint32_t tid, uint32_t chance) {
  uint32_t roll = chance % 100;
  for (const KernelRequest& request : system_requests()) {
    if (request.tid != tid) continue;
    if (roll >= request.percent) {
      roll -= request.percent;
      continue;
    }
    const writers::At returned{at.time + kLeastLatency + chance % kLatencySpread, at.cpu};
    events_.insert(events_.end(), {system_call_enter(at, entry_of(request.calls.front())),
                                   stack_of_thread(at, tid, {request.calls.begin() + 1, request.calls.end()}),
                                   system_call_exit(returned, request.status)});
    return;
  }
}

}  // namespace etwlens::demo
