#include "service/windows/probe_processes.h"

// This needs windows.h first.
#include <psapi.h>

namespace etwlens::windows {
namespace {

using capture::KernelHandle;
using capture::NtStatus;
using capture::Status;
namespace rights = capture::rights;

static_assert(rights::kCreateThread == PROCESS_CREATE_THREAD && rights::kVmOperation == PROCESS_VM_OPERATION &&
              rights::kVmRead == PROCESS_VM_READ && rights::kVmWrite == PROCESS_VM_WRITE &&
              rights::kDuplicateHandle == PROCESS_DUP_HANDLE && rights::kQuery == PROCESS_QUERY_INFORMATION &&
              rights::kQueryLimited == PROCESS_QUERY_LIMITED_INFORMATION && rights::kSynchronize == SYNCHRONIZE &&
              rights::kThreadGetContext == THREAD_GET_CONTEXT &&
              rights::kThreadQueryLimited == THREAD_QUERY_LIMITED_INFORMATION);
static_assert(sizeof(KernelHandle) == sizeof(HANDLE));

constexpr ULONG kProtectionInformation = 61;  // a byte, 0 for a process that is not protected
constexpr DWORD kMaxPathLength = 32'768;
constexpr size_t kMaxImages = 16'384;

FileTime to_file_time(const FILETIME& time) {
  return {static_cast<int64_t>(uint64_t{time.dwHighDateTime} << 32 | time.dwLowDateTime)};
}

class RealProcesses final : public capture::ProcessApi {
 public:
  RealProcesses() {
    os::load_function(next_thread_, L"ntdll.dll", "NtGetNextThread");
    os::load_function(query_process_, L"ntdll.dll", "NtQueryInformationProcess");
    os::load_function(thread_start_, L"ntdll.dll", "RtlUserThreadStart");
  }

  uint32_t own_pid() override { return GetCurrentProcessId(); }

  Status open_process(KernelHandle& process, uint32_t access, uint32_t pid) override {
    process = reinterpret_cast<KernelHandle>(OpenProcess(access, FALSE, pid));
    return status_of(process != 0);
  }

  NtStatus next_thread(KernelHandle& next, KernelHandle process, KernelHandle previous, uint32_t access) override {
    if (next_thread_ == nullptr) return NtStatus::kNotImplemented;
    HANDLE thread = nullptr;
    const LONG status = next_thread_(native_handle(process), native_handle(previous), access, 0, 0, &thread);
    next = reinterpret_cast<KernelHandle>(thread);
    return static_cast<NtStatus>(status);
  }

  void close(KernelHandle handle) override { CloseHandle(native_handle(handle)); }

  bool has_exited(KernelHandle handle) override {
    return WaitForSingleObject(native_handle(handle), 0) == WAIT_OBJECT_0;
  }

  Status describe_process(KernelHandle process, capture::ProcessFacts& facts) override {
    HANDLE handle = native_handle(process);
    FILETIME created{};
    FILETIME unused{};
    BOOL is_32_bit = FALSE;
    if (GetProcessTimes(handle, &created, &unused, &unused, &unused) == FALSE ||
        IsWow64Process(handle, &is_32_bit) == FALSE) {
      return status_of(false);
    }
    uint8_t protection = 0;
    if (query_process_ != nullptr) {
      query_process_(handle, kProtectionInformation, &protection, sizeof(protection), nullptr);
    }
    std::wstring path(kMaxPathLength, L'\0');
    DWORD length = kMaxPathLength;
    // Some of Windows' protected processes have no image.
    if (QueryFullProcessImageNameW(handle, PROCESS_NAME_NATIVE, path.data(), &length) == FALSE) length = 0;
    facts = {length > 0 ? os::from_wide({path.data(), length}) : "unnamed", to_file_time(created), is_32_bit != FALSE,
             protection != 0};
    return Status::kSuccess;
  }

  Status describe_thread(KernelHandle thread, capture::ThreadFacts& facts) override {
    FILETIME created{};
    FILETIME unused{};
    if (GetThreadTimes(native_handle(thread), &created, &unused, &unused, &unused) == FALSE) return status_of(false);
    facts = {GetThreadId(native_handle(thread)), to_file_time(created)};
    return status_of(facts.tid != 0);
  }

  // The loader's list of a 32-bit process lacks its 64-bit modules, and any process can write to its own. The address
  // space tells the truth.
  Status list_images(KernelHandle process, std::vector<capture::MappedImage>& images) override {
    HANDLE handle = native_handle(process);
    std::wstring path(kMaxPathLength, L'\0');
    MEMORY_BASIC_INFORMATION region{};
    for (uint64_t address = 0; images.size() < kMaxImages; address += region.RegionSize) {
      if (VirtualQueryEx(handle, reinterpret_cast<void*>(address), &region, sizeof(region)) == 0) {
        return status_of(GetLastError() == ERROR_INVALID_PARAMETER);  // past the last user address
      }
      if (region.State == MEM_FREE || region.Type != MEM_IMAGE || region.BaseAddress != region.AllocationBase) continue;
      const DWORD length = GetMappedFileNameW(handle, region.BaseAddress, path.data(), kMaxPathLength);
      if (length > 0) images.push_back({os::from_wide({path.data(), std::wcslen(path.data())}), address});
    }
    return Status::kSuccess;
  }

  Status read_memory(KernelHandle process, uint64_t address, MutableBytes into) override {
    return status_of(ReadProcessMemory(native_handle(process), reinterpret_cast<const void*>(address), into.data(),
                                       into.size(), nullptr) != FALSE);
  }

  // Without suspending the thread the address is only a recent one, which is enough to tell that it has begun.
  Status instruction_pointer(KernelHandle thread, uint64_t& address) override {
    CONTEXT context{};
    context.ContextFlags = CONTEXT_CONTROL;
    const Status status = status_of(GetThreadContext(native_handle(thread), &context) != FALSE);
    address = context.Rip;
    return status;
  }

  uint64_t thread_start_address() override { return reinterpret_cast<uint64_t>(thread_start_); }

  Status run_code(Bytes code, uint64_t& address) override {
    void* const memory = VirtualAlloc(nullptr, code.size(), MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE);
    if (memory == nullptr) return status_of(false);
    std::memcpy(memory, code.data(), code.size());
    DWORD earlier = 0;
    const Status status = status_of(VirtualProtect(memory, code.size(), PAGE_EXECUTE_READ, &earlier) != FALSE &&
                                    FlushInstructionCache(GetCurrentProcess(), memory, code.size()) != FALSE);
    if (status == Status::kSuccess) reinterpret_cast<void (*)()>(memory)();
    address = reinterpret_cast<uint64_t>(memory);
    VirtualFree(memory, 0, MEM_RELEASE);
    return status;
  }

 private:
  LONG(NTAPI* next_thread_)(HANDLE, HANDLE, ACCESS_MASK, ULONG, ULONG, HANDLE*) = nullptr;
  LONG(NTAPI* query_process_)(HANDLE, ULONG, void*, ULONG, ULONG*) = nullptr;
  void (*thread_start_)() = nullptr;
};

}  // namespace

capture::ProcessApi& real_processes() {
  static RealProcesses processes;
  return processes;
}

}  // namespace etwlens::windows
