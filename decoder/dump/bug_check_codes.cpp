#include <algorithm>

#include "decoder/dump/code_tables.h"

namespace etwlens::dump {
namespace {

// Set in a triage dump's code where its context is that of the fault.
constexpr uint32_t kTriageVariant = 0x10000000;

constexpr uint32_t kExceptionNotHandled = 0x1E;
constexpr uint32_t kSystemServiceException = 0x3B;
constexpr uint32_t kSystemThreadException = 0x7E;
constexpr uint32_t kDriverPowerFailure = 0x9F;
constexpr uint32_t kClockWatchdog = 0x101;
constexpr uint32_t kDpcWatchdog = 0x133;
constexpr uint32_t kSecurityCheckFailure = 0x139;
constexpr uint32_t kIpiWatchdog = 0x1DB;

constexpr auto kIrqls =
    std::to_array<ValueName>({{0, "passive"}, {1, "APC"}, {2, "dispatch"}, {0xFF, "interrupts off"}});
constexpr auto kIrqlAccesses = std::to_array<ValueName>({{0, "read"}, {1, "write"}, {2, "execute"}, {8, "execute"}});
constexpr auto kFaultAccesses = std::to_array<ValueName>({{0, "read"}, {1, "write"}, {2, "write"}, {0x10, "execute"}});
constexpr auto kTraps = std::to_array<ValueName>({{0, "division by zero"},
                                                  {4, "overflow"},
                                                  {6, "invalid instruction"},
                                                  {8, "double fault, most often a stack overflow"},
                                                  {13, "general protection fault"}});
constexpr auto kErrorSources = std::to_array<ValueName>(
    {{0, "machine check"}, {1, "corrected machine check"}, {3, "NMI"}, {4, "PCI Express"}, {0x10, "device driver"}});
constexpr auto kDeadObjects = std::to_array<ValueName>({{0, "a process"}, {1, "a thread"}});
constexpr auto kPowerFailures = std::to_array<ValueName>({{1, "a device was freed with a power request pending"},
                                                          {3, "a device blocked a power request for too long"},
                                                          {4, "a power change timed out waiting for Plug and Play"},
                                                          {5, "a device did not finish a directed power change"}});
constexpr auto kDpcLimits = std::to_array<ValueName>(
    {{0, "one DPC or ISR ran for too long"}, {1, "too long was spent at dispatch level or above in all"}});

constexpr ParameterRow kReferenced = {"The address that was referenced"};
constexpr ParameterRow kIrql = one_of("The IRQL", kIrqls);
constexpr ParameterRow kInstruction = code_at("The instruction that did it");
constexpr ParameterRow kExceptionCode = status_of("The exception's code");
constexpr ParameterRow kExceptionAddress = code_at("Where it happened");
constexpr ParameterRow kExceptionRecord = {"The exception's record"};
constexpr ParameterRow kContextRecord = {"Its context record"};
constexpr ParameterRow kViolation = {"The kind of violation, which decides what the others mean"};
constexpr ParameterRow kDpcLimit = one_of("Which limit was passed", kDpcLimits);
constexpr ParameterRow kWatchdogBlock = {"The watchdog's triage block"};
constexpr ParameterRow kPowerFailure = one_of("What failed", kPowerFailures);
constexpr ParameterRow kTdrContext = {"The recovery context"};
constexpr ParameterRow kTdrDriver = code_at("An address in the responsible driver");

constexpr std::array<ParameterRow, 4> kIrqlFault = {kReferenced, kIrql, one_of("The kind of access", kIrqlAccesses),
                                                    kInstruction};
constexpr std::array<ParameterRow, 4> kPageFault = {kReferenced, one_of("The kind of access", kFaultAccesses),
                                                    kInstruction};
constexpr std::array<ParameterRow, 4> kFileSystemFault = {
    {{"The source file and line"}, kExceptionRecord, kContextRecord}};
constexpr std::array<ParameterRow, 4> kProtectedPage = {{kReferenced, {"Its page table entry"}}};

// Codes that stop the machine.
constexpr auto kStops = std::to_array<CodeRow>({
    {0x01,
     "APC_INDEX_MISMATCH",
     "A driver left APCs disabled, or enabled them too often.",
     {{code_at("The system call or routine"), {"The thread's APC state index"}, {"Its count of APC disables"}}}},
    {0x0A, "IRQL_NOT_LESS_OR_EQUAL", "The kernel touched paged or invalid memory at a raised IRQL.", kIrqlFault},
    {0x18, "REFERENCE_BY_POINTER", "An object's reference count is wrong.", {{{"The object's type"}, {"The object"}}}},
    {0x19, "BAD_POOL_HEADER", "The kernel's pool is corrupt.", {kViolation}},
    {0x1A, "MEMORY_MANAGEMENT", "The memory manager found its data corrupt; faulty RAM can do that.", {kViolation}},
    {kExceptionNotHandled,
     "KMODE_EXCEPTION_NOT_HANDLED",
     "Kernel code raised an exception that nothing handled.",
     {{kExceptionCode, kExceptionAddress, {"The exception's first parameter"}, {"Its second parameter"}}}},
    {0x23, "FAT_FILE_SYSTEM", "The FAT file system failed.", kFileSystemFault},
    {0x24, "NTFS_FILE_SYSTEM", "NTFS failed; a damaged disk can cause that.", kFileSystemFault},
    {0x34, "CACHE_MANAGER", "The file cache failed.", kFileSystemFault},
    {kSystemServiceException,
     "SYSTEM_SERVICE_EXCEPTION",
     "A system call raised an exception that nothing handled.",
     {kExceptionCode, kExceptionAddress, kContextRecord}},
    {0x3D, "INTERRUPT_EXCEPTION_NOT_HANDLED", "An interrupt's routine raised an exception."},
    {0x44, "MULTIPLE_IRP_COMPLETE_REQUESTS", "A request was completed twice.", {{{"The IRP"}}}},
    {0x4A,
     "IRQL_GT_ZERO_AT_SYSTEM_SERVICE",
     "A system call returned at a raised IRQL.",
     {code_at("The system call"), kIrql}},
    {0x4E, "PFN_LIST_CORRUPT", "The list of physical pages is corrupt.", {kViolation}},
    {0x50, "PAGE_FAULT_IN_NONPAGED_AREA", "Kernel code touched memory that is invalid or freed.", kPageFault},
    {0x51, "REGISTRY_ERROR", "The registry could not be read or written."},
    {0x77, "KERNEL_STACK_INPAGE_ERROR", "A kernel stack could not be read from the page file.", {status_of("Why")}},
    {0x7A,
     "KERNEL_DATA_INPAGE_ERROR",
     "A page of the kernel could not be read from disk.",
     {{{"The lock that was held, or the page table entry"}, status_of("Why the read failed"), {}, kReferenced}}},
    {0x7B, "INACCESSIBLE_BOOT_DEVICE", "The system disk could not be reached.", {{{"The device"}, status_of("Why")}}},
    {kSystemThreadException,
     "SYSTEM_THREAD_EXCEPTION_NOT_HANDLED",
     "A system thread raised an exception that nothing handled.",
     {kExceptionCode, kExceptionAddress, kExceptionRecord, kContextRecord}},
    {0x7F, "UNEXPECTED_KERNEL_MODE_TRAP", "The processor raised a fatal trap.", {one_of("The trap", kTraps)}},
    {0x80, "NMI_HARDWARE_FAILURE", "A non-maskable interrupt came, from failing hardware or on purpose."},
    {0x9C, "MACHINE_CHECK_EXCEPTION", "The processor reported a fatal hardware error."},
    {0x9E,
     "USER_MODE_HEALTH_MONITOR",
     "A watched process failed its health check.",
     {{{"The process"}, {"The time allowed, in seconds"}}}},
    {kDriverPowerFailure,
     "DRIVER_POWER_STATE_FAILURE",
     "A driver did not finish a change of power state.",
     {{kPowerFailure, {"The device"}}}},
    {0xA0, "INTERNAL_POWER_ERROR", "The power manager failed.", {kViolation}},
    {0xA5, "ACPI_BIOS_ERROR", "The firmware's ACPI code is faulty.", {kViolation}},
    {0xB8, "ATTEMPTED_SWITCH_FROM_DPC", "A DPC tried to wait."},
    {0xBE, "ATTEMPTED_WRITE_TO_READONLY_MEMORY", "A driver wrote to read-only memory.", kProtectedPage},
    {0xC1, "SPECIAL_POOL_DETECTED_MEMORY_CORRUPTION", "A driver wrote outside its block of special pool."},
    {0xC2, "BAD_POOL_CALLER", "A driver misused the pool, as by freeing a block twice.", {kViolation}},
    {0xC4, "DRIVER_VERIFIER_DETECTED_VIOLATION", "Driver Verifier caught a driver breaking a rule.", {kViolation}},
    {0xC5, "DRIVER_CORRUPTED_EXPOOL", "A driver corrupted the pool earlier.", kIrqlFault},
    {0xC9, "DRIVER_VERIFIER_IOMANAGER_VIOLATION", "Driver Verifier caught a driver mishandling I/O.", {kViolation}},
    {0xCA, "PNP_DETECTED_FATAL_ERROR", "A driver broke a rule of Plug and Play.", {kViolation}},
    {0xCE, "DRIVER_UNLOADED_WITHOUT_CANCELLING_PENDING_OPERATIONS", "An unloaded driver was called.", kPageFault},
    {0xD1, "DRIVER_IRQL_NOT_LESS_OR_EQUAL", "A driver touched paged or invalid memory at a raised IRQL.", kIrqlFault},
    {0xD5, "DRIVER_PAGE_FAULT_IN_FREED_SPECIAL_POOL", "A driver touched memory that it had freed.", kPageFault},
    {0xD6, "DRIVER_PAGE_FAULT_BEYOND_END_OF_ALLOCATION", "A driver ran past the end of its block.", kPageFault},
    {0xE2, "MANUALLY_INITIATED_CRASH", "Someone crashed the machine on purpose, by keyboard or debugger."},
    {0xE3, "RESOURCE_NOT_OWNED", "A thread released a lock that it did not hold.", {{{"The lock"}, {"The thread"}}}},
    {0xE6, "DRIVER_VERIFIER_DMA_VIOLATION", "A driver or a device broke a rule of DMA.", {kViolation}},
    {0xEA, "THREAD_STUCK_IN_DEVICE_DRIVER", "A thread spun in a driver, waiting for its device.", {{{"The thread"}}}},
    {0xEF,
     "CRITICAL_PROCESS_DIED",
     "A process ended that Windows cannot do without.",
     {{{"The process"}, one_of("What ended", kDeadObjects)}}},
    {0xF4, "CRITICAL_OBJECT_TERMINATION", "A process or a thread ended that Windows cannot do without."},
    {0xF5, "FLTMGR_FILE_SYSTEM", "A file system filter broke a rule.", {kViolation}},
    {0xF7,
     "DRIVER_OVERRAN_STACK_BUFFER",
     "A driver overran a buffer on its stack.",
     {{{"The cookie that was found"}, {"The cookie that was expected"}, {"The complement of that"}}}},
    {0xFC, "ATTEMPTED_EXECUTE_OF_NOEXECUTE_MEMORY", "Kernel code jumped into data.", kProtectedPage},
    {0xFE, "BUGCODE_USB_DRIVER", "A USB driver failed.", {kViolation}},
    {kClockWatchdog,
     "CLOCK_WATCHDOG_TIMEOUT",
     "A processor stopped taking clock interrupts.",
     {{{"The time allowed, in clock ticks"}, {}, {"That processor's PRCB"}, {"Its number"}}}},
    {0x109,
     "CRITICAL_STRUCTURE_CORRUPTION",
     "The kernel's code or tables were changed.",
     {{{}, {}, {}, {"The kind of region"}}}},
    {0x10D, "WDF_VIOLATION", "A driver broke a rule of the driver framework.", {kViolation}},
    {0x10E, "VIDEO_MEMORY_MANAGEMENT_INTERNAL", "The video memory manager failed.", {kViolation}},
    {0x113, "VIDEO_DXGKRNL_FATAL_ERROR", "The graphics kernel failed.", {kViolation}},
    {0x116,
     "VIDEO_TDR_FAILURE",
     "The graphics device hung, and could not be reset.",
     {kTdrContext, kTdrDriver, status_of("Why the last step failed")}},
    {0x119, "VIDEO_SCHEDULER_INTERNAL_ERROR", "The graphics scheduler failed.", {kViolation}},
    {0x124,
     "WHEA_UNCORRECTABLE_ERROR",
     "The hardware reported an error that it could not correct.",
     {{one_of("The error's source", kErrorSources),
       {"The error's record"},
       {"For a machine check, the high half of its status"},
       {"The low half"}}}},
    {0x12B, "FAULTY_HARDWARE_CORRUPTED_PAGE", "A page changed by itself, which points to faulty RAM."},
    {kDpcWatchdog,
     "DPC_WATCHDOG_VIOLATION",
     "A processor stayed at dispatch level or above for too long.",
     {kDpcLimit}},
    {kSecurityCheckFailure,
     "KERNEL_SECURITY_CHECK_FAILURE",
     "The kernel found its own data corrupt.",
     {{{"What it found"}, {"The trap frame"}, kExceptionRecord}}},
    {0x13A, "KERNEL_MODE_HEAP_CORRUPTION", "The kernel's heap is corrupt.", {{kViolation, {"The heap"}, {"Where"}}}},
    {0x144, "BUGCODE_USB3_DRIVER", "A USB 3 driver failed.", {kViolation}},
    {0x14F, "PDC_WATCHDOG_TIMEOUT", "A component held up entering or leaving standby.", {{{"The component"}}}},
    {0x154, "UNEXPECTED_STORE_EXCEPTION", "Compressed memory could not be read back."},
    {0x162, "KERNEL_AUTO_BOOST_INVALID_LOCK_RELEASE", "A thread released a lock that it did not hold."},
    {0x19C, "WIN32K_POWER_WATCHDOG_TIMEOUT", "The display did not turn on in time."},
    {0x1C8,
     "MANUALLY_INITIATED_POWER_BUTTON_HOLD",
     "Someone held the power button down, most likely during a hang.",
     {{{"For how long, in milliseconds"}, {"The button's triage block"}}}},
    {0x1CA, "SYNTHETIC_WATCHDOG_TIMEOUT", "The whole machine stopped handling timer ticks."},
    {0x1D5, "DRIVER_PNP_WATCHDOG", "A driver did not finish a Plug and Play operation in time."},
    {kIpiWatchdog,
     "IPI_WATCHDOG_TIMEOUT",
     "A processor did not answer an inter-processor interrupt.",
     {{{"The counter's frequency"}, {"The counter now"}, {"The counter when the wait began"}}}},
    {0x20001, "HYPERVISOR_ERROR", "The hypervisor failed."},
    {0xC000021A, "WINLOGON_FATAL_ERROR", "Winlogon or CSRSS failed.", {{{"A text that says why"}, status_of("Why")}}},
    {0xDEADDEAD, "MANUALLY_INITIATED_CRASH1", "Someone crashed the machine on purpose."},
});

// Codes with which the kernel takes a dump and runs on.
constexpr auto kLiveReports = std::to_array<CodeRow>({
    {0x117, "VIDEO_TDR_TIMEOUT_DETECTED", "The graphics device hung, and was reset.", {kTdrContext, kTdrDriver}},
    {0x141, "VIDEO_ENGINE_TIMEOUT_DETECTED", "A graphics engine hung, and was reset.", {kTdrContext, kTdrDriver}},
    {0x15C, "PDC_WATCHDOG_TIMEOUT_LIVEDUMP", "A component held up entering or leaving standby."},
    {0x15E, "BUGCODE_NDIS_DRIVER_LIVE_DUMP", "A network driver failed, and was recovered.", {kViolation}},
    {0x161, "LIVE_SYSTEM_DUMP", "Someone asked for a dump of the running machine."},
    {0x193, "VIDEO_DXGKRNL_LIVEDUMP", "The graphics kernel reported a problem.", {kViolation}},
    {0x1A1, "WIN32K_CALLOUT_WATCHDOG_LIVEDUMP", "A call into the window manager did not return in time."},
    {0x1A8, "VIDEO_DXGKRNL_BLACK_SCREEN_LIVEDUMP", "The screen stayed black."},
    {0x1CC, "EXRESOURCE_TIMEOUT_LIVEDUMP", "A wait for a lock timed out.", {{{"The lock"}, {"The waiting thread"}}}},
});

const CodeRow* row_with(std::span<const CodeRow> rows, uint32_t code) {
  const auto row = std::ranges::find(rows, code, &CodeRow::code);
  return row != rows.end() ? &*row : nullptr;
}

uint32_t plain_code(uint32_t code) {
  return code >> 16 == kTriageVariant >> 16 ? code - kTriageVariant : code;
}

// Some first parameters decide what the others are.
void fit_to_first_parameter(CodeRow& row, uint64_t first) {
  if (row.code == kSecurityCheckFailure) row.parameters[0].names = fast_fail_reasons();
  if (row.code == kDpcWatchdog && first == 0) {
    row.parameters = {{kDpcLimit, {"The time it took, in clock ticks"}, {"The time allowed"}, kWatchdogBlock}};
  }
  if (row.code == kDpcWatchdog && first == 1) {
    row.parameters = {{kDpcLimit, {"The time allowed, in clock ticks"}, kWatchdogBlock}};
  }
  if (row.code == kDriverPowerFailure && first == 3) {
    row.parameters = {{kPowerFailure, {"The device"}, {"The power manager's triage block"}, {"The blocked IRP"}}};
  }
  if (row.code == kDriverPowerFailure && first == 4) {
    row.parameters = {{kPowerFailure, {"The time allowed, in seconds"}, {"The thread that holds the lock"}}};
  }
}

}  // namespace

Explanation explain(const BugCheck& bug_check) {
  const uint32_t code = plain_code(bug_check.code);
  const CodeRow* const known =
      row_with(is_live_dump_code(code) ? std::span<const CodeRow>(kLiveReports) : kStops, code);
  if (known == nullptr) return explain_row(nullptr, bug_check.parameters);
  CodeRow row = *known;
  fit_to_first_parameter(row, bug_check.parameters[0]);
  Explanation explanation = explain_row(&row, bug_check.parameters);
  if (code != bug_check.code) explanation.name += "_M";
  return explanation;
}

bool is_live_dump_code(uint32_t code) {
  return row_with(kLiveReports, code) != nullptr;
}

bool is_watchdog_code(uint32_t code) {
  return code == kClockWatchdog || code == kDpcWatchdog || code == kIpiWatchdog;
}

std::optional<ExceptionPlaces> exception_places(const BugCheck& bug_check) {
  const auto& values = bug_check.parameters;
  switch (plain_code(bug_check.code)) {
    case kExceptionNotHandled: return ExceptionPlaces{.parameters = {values[2], values[3]}};
    case kSystemServiceException: return ExceptionPlaces{.context = values[2]};
    case kSystemThreadException: return ExceptionPlaces{.record = values[2], .context = values[3]};
    default: return std::nullopt;
  }
}

}  // namespace etwlens::dump
