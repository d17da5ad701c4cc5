#include <algorithm>
#include <memory>

#include "storage/os/console.h"
#include "storage/os/failure.h"
#include "storage/os/win32.h"

// These need windows.h first.
#include <objbase.h>
#include <shellapi.h>

namespace etwlens::os {
namespace {

constexpr size_t kMaxWrite = 16384;
constexpr INT_PTR kLastShellError = 32;

HANDLE handle_of(Stream stream) {
  return GetStdHandle(stream == Stream::kOutput ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE);
}

// It resets itself, so that each wait takes one request.
HANDLE stop_event() {
  static HANDLE event = CreateEventW(nullptr, FALSE, FALSE, nullptr);
  return event;
}

BOOL WINAPI on_console_event(DWORD event) {
  SetEvent(stop_event());
  // For the other events Windows ends the process as soon as this returns.
  if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT) Sleep(INFINITE);
  return TRUE;
}

// `write` is WriteFile or WriteConsoleW.
template <typename Text, typename Write>
void write_all(HANDLE handle, Text text, const Write& write) {
  while (!text.empty()) {
    DWORD count = 0;
    if (!write(handle, text.data(), static_cast<DWORD>(std::min(text.size(), kMaxWrite)), &count, nullptr)) {
      if (GetLastError() == ERROR_BROKEN_PIPE || GetLastError() == ERROR_NO_DATA) throw reader_has_gone();
      throw file_error(last_error(), "write", "the output");
    }
    text.remove_prefix(count);
  }
}

}  // namespace

std::vector<std::string> arguments(int /*argc*/, char** /*argv*/) {
  int count = 0;
  const std::unique_ptr<wchar_t*, LocalDeleter> wide(CommandLineToArgvW(GetCommandLineW(), &count));
  std::vector<std::string> words(static_cast<size_t>(count));
  std::transform(wide.get(), wide.get() + count, words.begin(), from_wide);
  return words;
}

bool is_terminal(Stream stream) {
  DWORD mode = 0;
  return GetConsoleMode(handle_of(stream), &mode) != FALSE;
}

void print(std::string_view text, Stream stream) {
  if (is_terminal(stream)) {
    write_all(handle_of(stream), std::wstring_view(to_wide(text)), WriteConsoleW);
  } else {
    write_all(handle_of(stream), text, WriteFile);
  }
}

void catch_stop_requests() {
  SetConsoleCtrlHandler(on_console_event, TRUE);
}

void wait_for_stop_request() {
  WaitForSingleObject(stop_event(), INFINITE);
}

bool open_in_browser(const std::string& url) {
  // The shell may hand the address to a COM object.
  decltype(&CoInitializeEx) start_com = nullptr;
  load_function(start_com, L"ole32.dll", "CoInitializeEx");
  if (start_com != nullptr) start_com(nullptr, COINIT_APARTMENTTHREADED | COINIT_DISABLE_OLE1DDE);
  HINSTANCE result = ShellExecuteW(nullptr, L"open", to_wide(url).c_str(), nullptr, nullptr, SW_SHOWNORMAL);
  return reinterpret_cast<INT_PTR>(result) > kLastShellError;
}

}  // namespace etwlens::os
