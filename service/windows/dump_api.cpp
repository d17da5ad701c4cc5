#include "service/capture/dump/dump_api.h"

#include <array>
#include <chrono>
#include <mutex>
#include <tuple>

#include "service/windows/probe_processes.h"
// These need windows.h first.
#include <dbghelp.h>
#include <psapi.h>

namespace etwlens::windows {
namespace {

using capture::KernelHandle;
using capture::NtStatus;
using capture::Status;
namespace minidump = capture::minidump;

static_assert(minidump::kFullMemory == MiniDumpWithFullMemory && minidump::kHandles == MiniDumpWithHandleData &&
              minidump::kUnloadedModules == MiniDumpWithUnloadedModules &&
              minidump::kMemoryInfo == MiniDumpWithFullMemoryInfo && minidump::kThreadInfo == MiniDumpWithThreadInfo &&
              minidump::kCode == MiniDumpWithCodeSegs &&
              minidump::kIgnoreInaccessible == MiniDumpIgnoreInaccessibleMemory);

constexpr ULONG kGetLiveKernelDump = 37;
constexpr std::chrono::seconds kTimeToFail{5};

// SYSDBG_LIVEDUMP_CONTROL.
struct LiveDumpControl {
  uint32_t version = 1;
  uint32_t bug_check = 0x161;  // LIVE_SYSTEM_DUMP
  std::array<uint64_t, 4> parameters{};
  HANDLE file = nullptr;
  HANDLE cancel_event = nullptr;
  uint32_t flags = 0;
  uint32_t extra_pages = 0;
};
static_assert(sizeof(LiveDumpControl) == 64);

HANDLE open_dump_file(const std::string& path, DWORD flags) {
  return CreateFileW(os::to_wide_path(path).c_str(), GENERIC_READ | GENERIC_WRITE, os::kShareAll, nullptr,
                     OPEN_EXISTING, flags, nullptr);
}

class RealDumps final : public capture::DumpApi {
 public:
  uint64_t private_bytes(KernelHandle process) override {
    PROCESS_MEMORY_COUNTERS counters{};
    GetProcessMemoryInfo(native_handle(process), &counters, sizeof(counters));
    return counters.PagefileUsage;
  }

  Status write_process_dump(KernelHandle process, uint32_t pid, const std::string& path, uint32_t type) override {
    decltype(&MiniDumpWriteDump) write = nullptr;
    os::load_function(write, L"dbghelp.dll", "MiniDumpWriteDump");
    if (write == nullptr) return Status::kNotSupported;
    const std::lock_guard writing(writing_);
    HANDLE file = open_dump_file(path, FILE_ATTRIBUTE_NORMAL);
    if (file == INVALID_HANDLE_VALUE) return status_of(false);
    const Status status = status_of(
        write(native_handle(process), pid, file, static_cast<MINIDUMP_TYPE>(type), nullptr, nullptr, nullptr) != FALSE);
    CloseHandle(file);
    return status;
  }

  // A lock on the whole file makes the next write to it fail.
  void cut_short(const std::string& path) override {
    std::unique_lock written(writing_, std::try_to_lock);
    if (written) return;
    HANDLE file = open_dump_file(path, FILE_ATTRIBUTE_NORMAL);
    if (file == INVALID_HANDLE_VALUE) return;
    OVERLAPPED from_the_start{};
    LockFileEx(file, LOCKFILE_FAIL_IMMEDIATELY, 0, MAXDWORD, MAXLONG, &from_the_start);
    std::ignore = written.try_lock_for(kTimeToFail);
    CloseHandle(file);
  }

  NtStatus write_kernel_dump(const std::string& path, uint32_t flags) override {
    LONG(NTAPI * debug_control)(ULONG, void*, ULONG, void*, ULONG, ULONG*) = nullptr;
    os::load_function(debug_control, L"ntdll.dll", "NtSystemDebugControl");
    if (debug_control == nullptr) return NtStatus::kNotImplemented;
    LiveDumpControl control{.file = open_dump_file(path, FILE_FLAG_WRITE_THROUGH | FILE_FLAG_NO_BUFFERING),
                            .flags = flags};
    if (control.file == INVALID_HANDLE_VALUE) return NtStatus::kAccessDenied;
    ULONG returned = 0;
    const LONG status = debug_control(kGetLiveKernelDump, &control, sizeof(control), nullptr, 0, &returned);
    CloseHandle(control.file);
    return static_cast<NtStatus>(status);
  }

 private:
  std::timed_mutex writing_;
};

}  // namespace
}  // namespace etwlens::windows

namespace etwlens::capture {

std::shared_ptr<DumpApi> real_dump_api() {
  return std::make_shared<windows::RealDumps>();
}

}  // namespace etwlens::capture
