#include <algorithm>

#include "decoder/dump/code_tables.h"

namespace etwlens::dump {
namespace {

constexpr uint32_t kBreakpoint = 0x80000003;
constexpr uint32_t kWow64Breakpoint = 0x4000001F;
constexpr uint32_t kDebuggerWake = 0x80000007;
constexpr uint32_t kDumpWithoutCrash = 0x0517A7ED;

constexpr auto kAccesses = std::to_array<ValueName>({{0, "read"}, {1, "write"}, {8, "execute"}});
constexpr ParameterRow kAccess = one_of("The kind of access", kAccesses);
constexpr ParameterRow kAccessed = {"The address that was accessed"};

constexpr auto kFastFails = std::to_array<ValueName>({
    {0, "a stack buffer was overrun"},
    {1, "a virtual table failed its check"},
    {2, "a stack buffer was overrun"},
    {3, "a linked list is corrupt"},
    {4, "the stack pointer is outside the stack"},
    {5, "a function was given an invalid argument"},
    {7, "the program called abort or terminate"},
    {8, "an index is out of range"},
    {10, "an indirect call went to an invalid target"},
    {14, "a reference count is invalid"},
    {29, "a balanced tree is corrupt"},
    {57, "a return address does not match the shadow stack"},
});

constexpr auto kExceptions = std::to_array<CodeRow>({
    {kDumpWithoutCrash, "DUMP_WITHOUT_CRASH", "The program asked for a dump, and ran on."},
    {0x40000015, "STATUS_FATAL_APP_EXIT", "The program called abort."},
    {kWow64Breakpoint, "STATUS_WX86_BREAKPOINT", "32-bit code reached a breakpoint, or a debugger broke in."},
    {0x80000001, "STATUS_GUARD_PAGE_VIOLATION", "A guard page was touched.", {kAccess, kAccessed}},
    {0x80000002, "STATUS_DATATYPE_MISALIGNMENT", "An instruction was given a misaligned address."},
    {kBreakpoint, "STATUS_BREAKPOINT", "A breakpoint was reached, as in a failed assertion, or a debugger broke in."},
    {0x80000004, "STATUS_SINGLE_STEP", "A single step or a hardware breakpoint stopped the thread."},
    {kDebuggerWake, "STATUS_WAKE_SYSTEM_DEBUGGER", "A debugger suspended the process, since it could not break in."},
    {0xC0000005, "STATUS_ACCESS_VIOLATION", "An instruction touched memory that it may not.", {kAccess, kAccessed}},
    {0xC0000006,
     "STATUS_IN_PAGE_ERROR",
     "A page could not be read from its disk or share.",
     {kAccess, kAccessed, status_of("Why the read failed")}},
    {0xC0000008, "STATUS_INVALID_HANDLE", "A handle was used that is closed, or never was one."},
    {0xC000000D, "STATUS_INVALID_PARAMETER", "A function was given an invalid argument."},
    {0xC000000E, "STATUS_NO_SUCH_DEVICE", "A device has gone."},
    {0xC0000017, "STATUS_NO_MEMORY", "Memory ran out."},
    {0xC000001D, "STATUS_ILLEGAL_INSTRUCTION", "The processor met an instruction that it does not have."},
    {0xC0000022, "STATUS_ACCESS_DENIED", "Access was denied."},
    {0xC0000025, "STATUS_NONCONTINUABLE_EXCEPTION", "A handler tried to go on after an exception that forbids it."},
    {0xC0000028, "STATUS_BAD_STACK", "The stack could not be unwound."},
    {0xC000008C, "STATUS_ARRAY_BOUNDS_EXCEEDED", "An index is out of range."},
    {0xC000008E, "STATUS_FLOAT_DIVIDE_BY_ZERO", "A floating-point number was divided by zero."},
    {0xC0000090, "STATUS_FLOAT_INVALID_OPERATION", "A floating-point operation has no result."},
    {0xC0000091, "STATUS_FLOAT_OVERFLOW", "A floating-point result is too large."},
    {0xC0000094, "STATUS_INTEGER_DIVIDE_BY_ZERO", "An integer was divided by zero."},
    {0xC0000095, "STATUS_INTEGER_OVERFLOW", "An integer result is too large."},
    {0xC0000096, "STATUS_PRIVILEGED_INSTRUCTION", "An instruction was run that is not allowed there."},
    {0xC000009A, "STATUS_INSUFFICIENT_RESOURCES", "The kernel ran out of memory or of another resource."},
    {0xC000009C, "STATUS_DEVICE_DATA_ERROR", "The disk has a bad block."},
    {0xC00000FD,
     "STATUS_STACK_OVERFLOW",
     "The thread used up its stack, most often by recursion.",
     {kAccess, kAccessed}},
    {0xC0000135, "STATUS_DLL_NOT_FOUND", "A DLL that the program needs is missing."},
    {0xC0000139, "STATUS_ENTRYPOINT_NOT_FOUND", "A DLL lacks a function that the program needs."},
    {0xC0000142, "STATUS_DLL_INIT_FAILED", "A DLL failed to start."},
    {0xC0000185, "STATUS_IO_DEVICE_ERROR", "A device or its cable failed."},
    {0xC0000194, "STATUS_POSSIBLE_DEADLOCK", "A wait for a critical section timed out."},
    {0xC00001A5, "STATUS_INVALID_EXCEPTION_HANDLER", "An exception handler is not among the module's own."},
    {0xC0000264, "STATUS_RESOURCE_NOT_OWNED", "A lock was released by a thread that did not hold it."},
    {0xC000027B, "STATUS_STOWED_EXCEPTION", "A Windows Runtime call failed, and nothing handled that."},
    {0xC0000374,
     "STATUS_HEAP_CORRUPTION",
     "The heap found itself damaged, by an earlier overrun or a double free.",
     {{{"The heap's record of the failure"}}}},
    {0xC0000409,
     "STATUS_STACK_BUFFER_OVERRUN",
     "The program ended itself at once, which despite the name need not be an overrun.",
     {one_of("The reason", kFastFails)}},
    {0xC0000417, "STATUS_INVALID_CRUNTIME_PARAMETER", "A C runtime function was given an invalid argument."},
    {0xC000041D, "STATUS_FATAL_USER_CALLBACK_EXCEPTION", "An exception left a callback, such as a window procedure."},
    {0xC0000420, "STATUS_ASSERTION_FAILURE", "An assertion failed."},
    {0xC0000602, "STATUS_FAIL_FAST_EXCEPTION", "The program ended itself at once."},
    {0xC06D007E, "DELAY_LOAD_MODULE_NOT_FOUND", "A delay-loaded DLL is missing."},
    {0xC06D007F, "DELAY_LOAD_PROCEDURE_NOT_FOUND", "A delay-loaded DLL lacks a function."},
    {0xCFFFFFFF, "APPLICATION_HANG", "Windows ended the program, since it had stopped responding."},
    {0xE0434352, "CLR_EXCEPTION", "A .NET exception was not caught.", {{{"Its HRESULT"}}}},
    {0xE06D7363,
     "CPP_EXCEPTION",
     "A C++ exception was not caught.",
     {{{"The runtime's mark"},
       {"The object that was thrown"},
       code_at("The description of its type"),
       code_at("The module that threw it")}}},
});

const CodeRow* exception_row(uint32_t code) {
  const auto row = std::ranges::find(kExceptions, code, &CodeRow::code);
  return row != kExceptions.end() ? &*row : nullptr;
}

}  // namespace

std::span<const ValueName> fast_fail_reasons() {
  return kFastFails;
}

Explanation explain(const Exception& exception) {
  return explain_row(exception_row(exception.code), exception.parameters);
}

std::string exception_name(uint32_t code) {
  const CodeRow* const row = exception_row(code);
  return row != nullptr ? std::string(row->name) : "";
}

bool is_fault(const Exception& exception) {
  constexpr std::array<uint32_t, 5> kHarmless = {0, kBreakpoint, kWow64Breakpoint, kDebuggerWake, kDumpWithoutCrash};
  return std::ranges::find(kHarmless, exception.code) == kHarmless.end();
}

}  // namespace etwlens::dump
