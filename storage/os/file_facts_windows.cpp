#include <bit>

#include "storage/os/file_facts.h"
#include "storage/os/win32.h"

namespace etwlens::os {
namespace {

FILETIME time_now() {
  FILETIME now{};
  GetSystemTimeAsFileTime(&now);
  return now;
}

}  // namespace

bool is_folder(const std::string& path) {
  const DWORD attributes = GetFileAttributesW(to_wide_path(path).c_str());
  return attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
}

Nanos file_age(const std::string& path) {
  WIN32_FILE_ATTRIBUTE_DATA facts{};
  if (!GetFileAttributesExW(to_wide_path(path).c_str(), GetFileExInfoStandard, &facts)) return 0;
  const uint64_t ticks = std::bit_cast<uint64_t>(time_now()) - std::bit_cast<uint64_t>(facts.ftLastWriteTime);
  return static_cast<Nanos>(ticks * kNanosPerWindowsTick);
}

void touch(const std::string& path) {
  HANDLE file =
      CreateFileW(to_wide_path(path).c_str(), FILE_WRITE_ATTRIBUTES, kShareAll, nullptr, OPEN_EXISTING, 0, nullptr);
  if (file == INVALID_HANDLE_VALUE) return;
  const FILETIME now = time_now();
  SetFileTime(file, nullptr, nullptr, &now);
  CloseHandle(file);
}

}  // namespace etwlens::os
