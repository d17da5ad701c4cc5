#include "service/windows/etw_machine.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <vector>

#include "storage/os/win32.h"
// These need windows.h first.
#include <intrin.h>
#include <winternl.h>

namespace etwlens::windows {
namespace {

using etw::NtStatus;
using etw::Status;

constexpr ULONG kDontReparse = 0x1000;  // OBJ_DONT_REPARSE
// Neither another program's oplock nor a file that lives in the cloud may make the open wait.
constexpr ULONG kOpenOptions =
    FILE_NON_DIRECTORY_FILE | FILE_SYNCHRONOUS_IO_NONALERT | FILE_COMPLETE_IF_OPLOCKED | FILE_OPEN_NO_RECALL;
constexpr size_t kMaxPathLength = 32'766;
constexpr size_t kMaxReadBytes = size_t{16} << 20;
constexpr int kExtendedFeatures = 7;  // a CPUID leaf
constexpr int kProcessorTraceBit = 1 << 25;

struct HandleCloser {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using OwnedHandle = std::unique_ptr<void, HandleCloser>;

class OpenImage final : public ByteSource {
 public:
  OpenImage(OwnedHandle file, uint64_t size) : file_(std::move(file)), size_(size) {}

  uint64_t size() const override { return size_; }

  size_t read_at(uint64_t offset, MutableBytes into) const override {
    size_t done = 0;
    while (done < into.size()) {
      OVERLAPPED position{};
      position.Offset = static_cast<DWORD>(offset + done);
      position.OffsetHigh = static_cast<DWORD>((offset + done) >> 32);
      const auto wanted = static_cast<DWORD>(std::min(into.size() - done, kMaxReadBytes));
      DWORD count = 0;
      if (ReadFile(file_.get(), &into[done], wanted, &count, &position) == FALSE || count == 0) break;
      done += count;
    }
    return done;
  }

 private:
  OwnedHandle file_;
  uint64_t size_;
};

bool is_member_of(WELL_KNOWN_SID_TYPE group) {
  alignas(SID) std::array<uint8_t, SECURITY_MAX_SID_SIZE> sid{};
  auto size = static_cast<DWORD>(sid.size());
  BOOL is_member = FALSE;
  return CreateWellKnownSid(group, nullptr, sid.data(), &size) != FALSE &&
         CheckTokenMembership(nullptr, sid.data(), &is_member) != FALSE && is_member != FALSE;
}

class RealMachine final : public etw::MachineApi {
 public:
  RealMachine() {
    os::load_function(wine_version_, L"ntdll.dll", "wine_get_version");
    os::load_function(get_version_, L"ntdll.dll", "RtlGetVersion");
    os::load_function(power_information_, L"ntdll.dll", "NtPowerInformation");
    os::load_function(query_system_, L"ntdll.dll", "NtQuerySystemInformation");
    os::load_function(open_file_, L"ntdll.dll", "NtOpenFile");
  }

  bool is_wine() override { return wine_version_ != nullptr; }

  // GetVersionEx answers with what the program's manifest claims to know.
  uint32_t os_build() override {
    OSVERSIONINFOW version{.dwOSVersionInfoSize = sizeof(OSVERSIONINFOW)};
    return get_version_ != nullptr && get_version_(&version) == 0 ? version.dwBuildNumber : 0;
  }

  uint32_t cpu_count() override { return GetActiveProcessorCount(ALL_PROCESSOR_GROUPS); }

  uint64_t memory_bytes() override {
    MEMORYSTATUSEX memory{.dwLength = sizeof(MEMORYSTATUSEX)};
    GlobalMemoryStatusEx(&memory);
    return memory.ullTotalPhys;
  }

  bool has_processor_trace() override {
    std::array<int, 4> registers{};
    __cpuidex(registers.data(), 0, 0);
    if (registers[0] < kExtendedFeatures) return false;
    __cpuidex(registers.data(), kExtendedFeatures, 0);
    return (registers[1] & kProcessorTraceBit) != 0;
  }

  bool may_control_sessions() override {
    constexpr std::array kGroups = {WinBuiltinAdministratorsSid, WinBuiltinPerfLoggingUsersSid, WinLocalSystemSid,
                                    WinLocalServiceSid, WinNetworkServiceSid};
    return std::ranges::any_of(kGroups, is_member_of);
  }

  // AdjustTokenPrivileges succeeds even if it grants nothing, and says so only in the last error.
  Status enable_privilege(const std::string& name) override {
    TOKEN_PRIVILEGES privileges{.PrivilegeCount = 1};
    privileges.Privileges[0].Attributes = SE_PRIVILEGE_ENABLED;
    const std::wstring wide_name = os::to_wide(name);
    HANDLE token = nullptr;
    if (LookupPrivilegeValueW(nullptr, wide_name.c_str(), &privileges.Privileges[0].Luid) == FALSE ||
        OpenProcessToken(GetCurrentProcess(), TOKEN_ADJUST_PRIVILEGES, &token) == FALSE) {
      return static_cast<Status>(GetLastError());
    }
    const OwnedHandle owned(token);
    SetLastError(ERROR_SUCCESS);
    AdjustTokenPrivileges(token, FALSE, &privileges, 0, nullptr, nullptr);
    return static_cast<Status>(GetLastError());
  }

  int64_t counter() override {
    LARGE_INTEGER value{};
    QueryPerformanceCounter(&value);
    return value.QuadPart;
  }

  int64_t counter_frequency() override {
    LARGE_INTEGER value{};
    QueryPerformanceFrequency(&value);
    return value.QuadPart;
  }

  FileTime wall_clock() override {
    FILETIME now{};
    GetSystemTimePreciseAsFileTime(&now);
    return {std::bit_cast<int64_t>(now)};
  }

  NtStatus set_power_information(uint32_t level, Bytes input) override {
    if (power_information_ == nullptr) return NtStatus::kNotImplemented;
    const void* const data = input.empty() ? nullptr : input.data();
    return static_cast<NtStatus>(power_information_(level, data, static_cast<ULONG>(input.size()), nullptr, 0));
  }

  NtStatus query_system_information(uint32_t system_class, MutableBytes into) override {
    if (query_system_ == nullptr) return NtStatus::kNotImplemented;
    // Windows refuses a buffer that is not aligned.
    std::vector<uint64_t> aligned(into.size() / sizeof(uint64_t) + 1);
    const LONG status = query_system_(system_class, aligned.data(), static_cast<ULONG>(into.size()), nullptr);
    std::memcpy(into.data(), aligned.data(), into.size());
    return static_cast<NtStatus>(status);
  }

  std::string device_of_drive(char letter) override {
    std::array<wchar_t, 4 * MAX_PATH> targets{};
    const std::wstring drive = {static_cast<wchar_t>(letter), L':'};
    if (QueryDosDeviceW(drive.c_str(), targets.data(), static_cast<DWORD>(targets.size())) == 0) return {};
    return os::from_wide(targets.data());
  }

  etw::DriveType drive_type(char letter) override {
    const std::wstring root = {static_cast<wchar_t>(letter), L':', L'\\'};
    return static_cast<etw::DriveType>(GetDriveTypeW(root.c_str()));
  }

  std::string windows_folder() override {
    std::array<wchar_t, MAX_PATH + 1> folder{};
    GetSystemWindowsDirectoryW(folder.data(), MAX_PATH);
    return os::from_wide(folder.data());
  }

  std::unique_ptr<ByteSource> open_image(const std::string& device_path) override {
    std::wstring path = os::to_wide(device_path);
    if (open_file_ == nullptr || path.size() > kMaxPathLength) return nullptr;
    const auto path_bytes = static_cast<USHORT>(path.size() * sizeof(wchar_t));
    UNICODE_STRING name{path_bytes, path_bytes, path.data()};
    OBJECT_ATTRIBUTES attributes{
        .Length = sizeof(OBJECT_ATTRIBUTES), .ObjectName = &name, .Attributes = OBJ_CASE_INSENSITIVE | kDontReparse};
    IO_STATUS_BLOCK outcome{};
    HANDLE handle = nullptr;
    const LONG status = open_file_(&handle, FILE_GENERIC_READ, &attributes, &outcome, os::kShareAll, kOpenOptions);
    if (status < 0) return nullptr;
    OwnedHandle file(handle);
    LARGE_INTEGER size{};
    // Any other success is an oplock that is still breaking, for which a read would wait.
    if (status != 0 || GetFileSizeEx(handle, &size) == FALSE) return nullptr;
    return std::make_unique<OpenImage>(std::move(file), size.QuadPart);
  }

 private:
  const char* (*wine_version_)() = nullptr;
  LONG(NTAPI* get_version_)(OSVERSIONINFOW*) = nullptr;
  LONG(NTAPI* power_information_)(ULONG, const void*, ULONG, void*, ULONG) = nullptr;
  LONG(NTAPI* query_system_)(ULONG, void*, ULONG, ULONG*) = nullptr;
  LONG(NTAPI* open_file_)(HANDLE*, ACCESS_MASK, OBJECT_ATTRIBUTES*, IO_STATUS_BLOCK*, ULONG, ULONG) = nullptr;
};

}  // namespace

etw::MachineApi& real_machine() {
  static RealMachine machine;
  return machine;
}

}  // namespace etwlens::windows
