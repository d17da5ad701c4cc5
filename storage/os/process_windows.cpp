#include <array>

#include "storage/os/failure.h"
#include "storage/os/folder.h"
#include "storage/os/process.h"
#include "storage/os/win32.h"

// These need windows.h first.
#include <bcrypt.h>
#include <psapi.h>

namespace etwlens::os {
namespace {

constexpr DWORD kMaxText = 32768;  // of a path or a variable, with its zero

Nanos to_nanos(FILETIME span) {
  return static_cast<Nanos>(uint64_t{span.dwHighDateTime} << 32 | span.dwLowDateTime) * kNanosPerWindowsTick;
}

// `call` fills a buffer and returns the length, or 0 if it fails.
template <typename Call>
std::string text_from(const Call& call) {
  std::wstring text(kMaxText, L'\0');
  text.resize(call(text.data()));
  return from_wide(text);
}

}  // namespace

void fill_random(MutableBytes into) {
  if (BCryptGenRandom(nullptr, into.data(), static_cast<ULONG>(into.size()), BCRYPT_USE_SYSTEM_PREFERRED_RNG) < 0) {
    throw file_error(std::make_error_code(std::errc::io_error), "read", "the random generator");
  }
}

ProcessUsage process_usage() {
  FILETIME created{};
  FILETIME exited{};
  FILETIME kernel{};
  FILETIME user{};
  GetProcessTimes(GetCurrentProcess(), &created, &exited, &kernel, &user);
  PROCESS_MEMORY_COUNTERS memory{};
  K32GetProcessMemoryInfo(GetCurrentProcess(), &memory, sizeof memory);
  return {.cpu_time = to_nanos(kernel) + to_nanos(user),
          .memory_bytes = memory.WorkingSetSize,
          .peak_memory_bytes = memory.PeakWorkingSetSize};
}

void return_free_memory() {}

bool is_elevated() {
  alignas(SID) std::array<BYTE, SECURITY_MAX_SID_SIZE> administrators{};
  DWORD size = SECURITY_MAX_SID_SIZE;
  BOOL is_member = FALSE;
  return CreateWellKnownSid(WinBuiltinAdministratorsSid, nullptr, administrators.data(), &size) &&
         CheckTokenMembership(nullptr, administrators.data(), &is_member) && is_member;
}

void restrict_library_search() {
  SetDefaultDllDirectories(LOAD_LIBRARY_SEARCH_SYSTEM32);
}

std::string executable_path() {
  return text_from([](wchar_t* into) { return GetModuleFileNameW(nullptr, into, kMaxText); });
}

std::optional<std::string> environment(const std::string& name) {
  std::string value =
      text_from([&](wchar_t* into) { return GetEnvironmentVariableW(to_wide(name).c_str(), into, kMaxText); });
  if (value.empty()) return std::nullopt;
  return value;
}

std::string default_data_folder() {
  return join(environment("ProgramData").value_or("C:\\ProgramData"), "etwlens");
}

// The newer call gives SYSTEM a folder that users cannot write to.
std::string system_temp_folder() {
  decltype(&GetTempPathW) get_path = nullptr;
  load_function(get_path, L"kernel32.dll", "GetTempPath2W");
  if (get_path == nullptr) get_path = GetTempPathW;
  return text_from([get_path](wchar_t* into) { return get_path(kMaxText, into); });
}

void make_new_files_private() {}

}  // namespace etwlens::os
