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

inline bool is_wine() {
  return GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "wine_get_version") != nullptr;
}

// Deleter for what Windows returns from LocalAlloc.
struct LocalDeleter {
  void operator()(void* memory) const { LocalFree(memory); }
};

}  // namespace etwlens::os
