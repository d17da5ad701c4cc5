#include "decoder/unwind/library_code.h"

#include <algorithm>
#include <array>
#include <span>

#include "decoder/base/text.h"
#include "decoder/pe/pe_file.h"

namespace etwlens::unwind {
namespace {

// A star at the end stands for any text. Functions are listed without their leading underscores.
// clang-format off
constexpr auto kLibraryModules = std::to_array<std::string_view>({
    "ntdll", "kernel32", "kernelbase", "user32", "win32u", "wow64*", "ucrtbase*", "msvcr*", "msvcp*", "vcruntime*",
    "libstdc++*", "libc++*", "libgcc_s*", "libwinpthread*", "verifier", "ntoskrnl", "hal", "wdf01000"});

constexpr auto kLibraryFunctions = std::to_array<std::string_view>({
    // Memory and strings
    "memcpy*", "memmove*", "memset*", "memcmp", "memchr", "wmem*", "strlen", "strnlen", "strcpy*", "strncpy*", "strcat*",
    "strncat*", "strcmp", "strncmp", "stricmp", "strnicmp", "strchr", "strrchr", "strstr", "wcs*", "RtlCopyMemory*",
    "RtlMoveMemory", "RtlFillMemory", "RtlZeroMemory", "RtlCompareMemory", "malloc", "malloc_base", "calloc", "realloc",
    "free", "free_base", "operator new*", "operator delete*", "std::*", "gnu_cxx::*", "chkstk*", "alloca_probe*",
    // Raising a fault
    "abort", "raise", "terminate", "assert", "wassert", "purecall", "CxxThrowException", "cxa_*", "Unwind_*",
    "invalid_parameter*", "invoke_watson", "report_gsfailure", "report_rangecheckfailure", "security_check_cookie",
    "guard_dispatch_icall*", "guard_check_icall*", "RaiseException", "RaiseFailFastException", "RtlRaise*",
    "KiUserExceptionDispatch*", "KeBugCheck*", "KiBugCheck*", "KiPageFault", "KiGeneralProtectionFault",
    "KiExceptionDispatch", "KiDispatchException", "KiFastFailDispatch", "KiRaiseSecurityCheckFailure",
    // Starting a thread
    "invoke_main", "scrt_common_main*", "tmainCRTStartup", "mainCRTStartup", "wmainCRTStartup", "WinMainCRTStartup",
    "wWinMainCRTStartup", "thread_start<*", "BaseThreadInitThunk", "RtlUserThreadStart", "PspSystemThreadStartup",
    "KiStartSystemThread", "KxStartSystemThread"});
// clang-format on

bool is_listed(std::span<const std::string_view> patterns, std::string_view name) {
  return std::ranges::any_of(patterns, [name](std::string_view pattern) {
    return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1)) : name == pattern;
  });
}

}  // namespace

std::string module_stem(std::string_view file_name) {
  return pe::is_kernel_file(file_name) ? "ntoskrnl" : to_lower_ascii(file_name.substr(0, file_name.rfind('.')));
}

bool is_library_module(std::string_view file_name) {
  return is_listed(kLibraryModules, module_stem(file_name));
}

bool is_library_function(std::string_view name) {
  return is_listed(kLibraryFunctions, name.substr(std::min(name.find_first_not_of('_'), name.size())));
}

}  // namespace etwlens::unwind
