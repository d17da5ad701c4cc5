#pragma once

#include <string>
#include <string_view>

#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>

#include "decoder/base/text.h"

// For the *_windows.cpp files and service/windows/ alone.
namespace etwlens::os {

inline std::wstring to_wide(std::string_view text) {
  const std::u16string utf16 = utf8_to_utf16(text);
  return {utf16.begin(), utf16.end()};
}

inline std::string from_wide(std::wstring_view text) {
  return utf16_to_utf8({reinterpret_cast<const uint8_t*>(text.data()), text.size() * sizeof(wchar_t)});
}

// For the calls that take a file's name. A long one gets the form that lifts MAX_PATH.
std::wstring to_wide_path(const std::string& path);

constexpr int kNanosPerWindowsTick = 100;
constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

// Virus scanners, indexers and backups open files for a moment, and Windows then refuses to replace or delete them. So
// `attempt` is repeated for up to 1.3 s. After a failure, the last error is that of the last attempt.
template <typename Attempt>
bool retry_while_held(const Attempt& attempt) {
  constexpr DWORD kFirstPauseMs = 10;
  constexpr DWORD kLastPauseMs = 640;
  for (DWORD pause = kFirstPauseMs; !attempt(); pause *= 2) {
    const DWORD error = GetLastError();
    // The last two are also what a file gives that is deleted, but still open.
    const bool may_pass =
        error == ERROR_SHARING_VIOLATION || error == ERROR_ACCESS_DENIED || error == ERROR_DIR_NOT_EMPTY;
    if (!may_pass || pause > kLastPauseMs) return false;
    Sleep(pause);
  }
  return true;
}

// Loads `library` from System32 alone, for good, and sets `function` to its export or to null.
template <typename Function>
void load_function(Function*& function, const wchar_t* library, const char* name) {
  const HMODULE module = LoadLibraryExW(library, nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32);
  const auto untyped = reinterpret_cast<void (*)()>(module != nullptr ? GetProcAddress(module, name) : nullptr);
  function = reinterpret_cast<Function*>(untyped);
}

inline bool is_wine() {
  return GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "wine_get_version") != nullptr;
}

// Deleter for what Windows returns from LocalAlloc.
struct LocalDeleter {
  void operator()(void* memory) const { LocalFree(memory); }
};

}  // namespace etwlens::os
