#include "service/capture/waits/wait_api.h"

#include <algorithm>
#include <array>
#include <cwchar>
#include <mutex>

#include "decoder/waits/scene.h"
#include "service/windows/probe_processes.h"
// This needs windows.h first.
#include <wct.h>

namespace etwlens::windows {
namespace {

using capture::KernelHandle;
using capture::NtStatus;
using capture::Status;
using capture::WaitNode;

static_assert(WaitNode::Type::kThread == WaitNode::Type{WctThreadType} && WaitNode::kAbandoned == WctStatusAbandoned &&
              capture::kObjectNotFound == Status{ERROR_OBJECT_NOT_FOUND});

constexpr DWORD kIntoOtherProcesses = 0x7;  // with their COM calls and critical sections
constexpr ULONG kProcessInformation = 5;
constexpr size_t kFirstListBytes = 1 << 20;
constexpr size_t kMaxListBytes = 256 << 20;
constexpr uint32_t kUnitsPerMillisecond = 10'000;

// SYSTEM_PROCESS_INFORMATION, which its threads follow.
struct ProcessEntry {
  uint32_t next;
  uint32_t threads;
  std::array<uint8_t, 0x30> times;
  uint16_t name_bytes;
  const wchar_t* name;
  int32_t priority;
  uint64_t pid;
  uint64_t parent_pid;
  std::array<uint8_t, 0xA0> counters;
};

// SYSTEM_THREAD_INFORMATION.
struct ThreadEntry {
  std::array<uint64_t, 3> times;
  uint32_t wait_began;  // in ticks
  uint64_t start_address;
  uint64_t pid;
  uint64_t tid;
  std::array<uint32_t, 3> priorities_and_switches;
  uint32_t state;
  uint32_t wait_reason;
};
static_assert(sizeof(ProcessEntry) == 0x100 && offsetof(ProcessEntry, pid) == 0x50 && sizeof(ThreadEntry) == 0x50);

void read_process_list(const uint8_t* at, std::vector<capture::ListedProcess>& processes) {
  DWORD adjustment = 0;
  DWORD tick_units = 0;
  BOOL is_off = FALSE;
  GetSystemTimeAdjustment(&adjustment, &tick_units, &is_off);
  const auto now = static_cast<uint32_t>(tick_units != 0 ? GetTickCount64() * kUnitsPerMillisecond / tick_units : 0);
  for (ProcessEntry entry{.next = 1}; entry.next != 0; at += entry.next) {
    entry = load<ProcessEntry>(at);
    processes.push_back({static_cast<uint32_t>(entry.pid), static_cast<uint32_t>(entry.parent_pid),
                         os::from_wide({entry.name, entry.name_bytes / sizeof(wchar_t)})});
    for (size_t index = 0; index < entry.threads; ++index) {
      const auto thread = load<ThreadEntry>(at + sizeof(entry) + index * sizeof(ThreadEntry));
      processes.back().threads.push_back(
          {static_cast<uint32_t>(thread.tid), static_cast<uint8_t>(thread.state),
           static_cast<uint8_t>(thread.wait_reason),
           waits::time_between_ticks(thread.wait_began, now, tick_units * os::kNanosPerWindowsTick)});
    }
  }
}

class RealWaits final : public capture::WaitApi {
 public:
  RealWaits() {
    os::load_function(open_, L"advapi32.dll", "OpenThreadWaitChainSession");
    os::load_function(close_, L"advapi32.dll", "CloseThreadWaitChainSession");
    os::load_function(chain_, L"advapi32.dll", "GetThreadWaitChain");
    os::load_function(description_, L"kernelbase.dll", "GetThreadDescription");
    os::load_function(query_, L"ntdll.dll", "NtQuerySystemInformation");
  }

  Status open_session(KernelHandle& session) override {
    if (open_ == nullptr || close_ == nullptr || chain_ == nullptr) return Status::kNotSupported;
    std::call_once(com_is_known_, register_com);
    session = reinterpret_cast<KernelHandle>(open_(0, nullptr));
    return status_of(session != 0);
  }

  void close_session(KernelHandle session) override { close_(native_handle(session)); }

  Status wait_chain(KernelHandle session, uint32_t tid, std::vector<WaitNode>& nodes, bool& is_cycle) override {
    std::array<WAITCHAIN_NODE_INFO, capture::kMaxWaitNodes> found{};
    DWORD count = capture::kMaxWaitNodes;
    BOOL cycle = FALSE;
    const Status status =
        status_of(chain_(native_handle(session), 0, kIntoOtherProcesses, tid, &count, found.data(), &cycle) != FALSE);
    is_cycle = cycle != FALSE;
    for (const WAITCHAIN_NODE_INFO& info : std::span(found).first(std::min<size_t>(count, found.size()))) {
      WaitNode node{static_cast<WaitNode::Type>(info.ObjectType), static_cast<uint32_t>(info.ObjectStatus)};
      if (info.ObjectType == WctThreadType) {
        node.pid = info.ThreadObject.ProcessId;
        node.tid = info.ThreadObject.ThreadId;
      } else {
        const wchar_t* const name = info.LockObject.ObjectName;
        node.name = os::from_wide({name, wcsnlen(name, WCT_OBJNAME_LENGTH)});
      }
      nodes.push_back(std::move(node));
    }
    return status;
  }

  NtStatus list_processes(std::vector<capture::ListedProcess>& processes) override {
    if (query_ == nullptr) return NtStatus::kNotImplemented;
    NtStatus status = NtStatus::kLengthMismatch;
    for (size_t size = kFirstListBytes; status == NtStatus::kLengthMismatch && size <= kMaxListBytes; size *= 2) {
      ByteBuffer list(size);
      status = static_cast<NtStatus>(query_(kProcessInformation, list.data(), static_cast<ULONG>(size), nullptr));
      if (status == NtStatus::kSuccess) read_process_list(list.data(), processes);
    }
    return status;
  }

  std::string thread_name(uint32_t tid) override {
    HANDLE thread = description_ != nullptr ? OpenThread(THREAD_QUERY_LIMITED_INFORMATION, FALSE, tid) : nullptr;
    if (thread == nullptr) return "";
    wchar_t* text = nullptr;
    const std::unique_ptr<wchar_t, os::LocalDeleter> name(SUCCEEDED(description_(thread, &text)) ? text : nullptr);
    CloseHandle(thread);
    return name ? os::from_wide(name.get()) : "";
  }

  std::optional<bool> is_debugged(uint32_t pid) override {
    HANDLE process = OpenProcess(PROCESS_QUERY_INFORMATION, FALSE, pid);
    if (process == nullptr) return std::nullopt;
    BOOL present = FALSE;
    const bool is_known = CheckRemoteDebuggerPresent(process, &present) != FALSE;
    CloseHandle(process);
    return is_known ? std::optional(present != FALSE) : std::nullopt;
  }

 private:
  // Without this, a COM call shows as a bare ALPC wait.
  static void register_com() {
    decltype(&RegisterWaitChainCOMCallback) register_callbacks = nullptr;
    PCOGETCALLSTATE call_state = nullptr;
    PCOGETACTIVATIONSTATE activation_state = nullptr;
    os::load_function(register_callbacks, L"advapi32.dll", "RegisterWaitChainCOMCallback");
    os::load_function(call_state, L"ole32.dll", "CoGetCallState");
    os::load_function(activation_state, L"ole32.dll", "CoGetActivationState");
    if (register_callbacks != nullptr && call_state != nullptr && activation_state != nullptr) {
      register_callbacks(call_state, activation_state);
    }
  }

  decltype(&OpenThreadWaitChainSession) open_ = nullptr;
  decltype(&CloseThreadWaitChainSession) close_ = nullptr;
  decltype(&GetThreadWaitChain) chain_ = nullptr;
  HRESULT(WINAPI* description_)(HANDLE, wchar_t**) = nullptr;
  LONG(NTAPI* query_)(ULONG, void*, ULONG, ULONG*) = nullptr;
  std::once_flag com_is_known_;
};

}  // namespace
}  // namespace etwlens::windows

namespace etwlens::capture {

std::shared_ptr<WaitApi> real_wait_api() {
  return std::make_shared<windows::RealWaits>();
}

}  // namespace etwlens::capture
