#include <array>

#include "decoder/events/builtin/tables.h"
#include "decoder/events/providers.h"

namespace etwlens::events {
namespace {

constexpr std::string_view kProcessLayout =
    "v0: ProcessID:size@pid ParentID:size UserSID:user ImageFileName:str "
    "v1: PageDirectoryBase:ptr ProcessID@pid ParentID SessionID:i32 ExitStatus:i32 UserSID:user "
    "ImageFileName:str "
    "v2: UniqueProcessKey:ptr ProcessID@pid ParentID SessionID:i32 ExitStatus:i32 UserSID:user "
    "ImageFileName:str CommandLine:wstr "
    "v3: UniqueProcessKey:ptr ProcessID@pid ParentID SessionID:i32 ExitStatus:i32 PageDirectoryBase:ptr "
    "UserSID:user ImageFileName:str CommandLine:wstr "
    "v4: UniqueProcessKey:ptr ProcessID@pid ParentID SessionID:i32 ExitStatus:i32 PageDirectoryBase:ptr Flags "
    "UserSID:user ImageFileName:str CommandLine:wstr PackageFullName:wstr ApplicationID:wstr "
    "v5+ | ExitTime:time";
constexpr std::string_view kCountersLayout =
    "ProcessID@pid PageFaultCount HandleCount _ PeakVirtualSize:size PeakWorkingSetSize:size "
    "PeakPagefileUsage:size QuotaPeakPagedPoolUsage:size QuotaPeakNonPagedPoolUsage:size VirtualSize:size "
    "WorkingSetSize:size PagefileUsage:size QuotaPagedPoolUsage:size QuotaNonPagedPoolUsage:size "
    "PrivatePageCount:size";

constexpr auto kProcessEvents = std::to_array<EventRow>({
    {1, "Start", kProcessLayout},
    {2, "Stop", kProcessLayout},
    {3, "DCStart", kProcessLayout},
    {4, "DCStop", kProcessLayout},
    {11, "Terminate", "ProcessID@pid"},
    {32, "PerfCtr", kCountersLayout},
    {33, "PerfCtrRundown", kCountersLayout},
    {35, "InSwap", "PageDirectoryBase:ptr ProcessID@pid"},
    {39, "Defunct", kProcessLayout},
});

// Windows 10 added the name without raising the version.
constexpr std::string_view kThreadLayout =
    "v0: ThreadID@tid ProcessID@pid "
    "v1: ProcessID@pid ThreadID@tid | StackBase:ptr StackLimit:ptr UserStackBase:ptr UserStackLimit:ptr "
    "StartAddr:ptr Win32StartAddr:ptr | WaitMode:i8 "
    "v2: ProcessID@pid ThreadID@tid StackBase:ptr StackLimit:ptr UserStackBase:ptr UserStackLimit:ptr "
    "StartAddr:ptr Win32StartAddr:ptr TebBase:ptr SubProcessTag "
    "v3: ProcessID@pid ThreadID@tid StackBase:ptr StackLimit:ptr UserStackBase:ptr UserStackLimit:ptr "
    "Affinity:ptr Win32StartAddr:ptr TebBase:ptr SubProcessTag BasePriority:u8 PagePriority:u8 IoPriority:u8 "
    "ThreadFlags:u8 | ThreadName:wstr";
// PreviousCState is a rank unless the old thread is the idle thread. What version 5 adds is not documented.
constexpr std::string_view kSwitchLayout =
    "v1: NewThreadID@tid OldThreadID NewThreadPriority:i8 OldThreadPriority:i8 NewThreadQuantum:i8 "
    "OldThreadQuantum:i8 OldThreadWaitReason:u8 OldThreadWaitMode:u8 OldThreadState:u8 "
    "OldThreadWaitIdealProcessor:u8 | NewThreadWaitTime "
    "v2: NewThreadID@tid OldThreadID NewThreadPriority:i8 OldThreadPriority:i8 PreviousCState:u8 _:u8 "
    "OldThreadWaitReason:u8 OldThreadWaitMode:bits(0,1) ThreadFlags:u8 OldThreadState:u8 "
    "OldThreadWaitIdealProcessor:u8 NewThreadWaitTime OldThreadRemainingQuantum:i32 "
    "v5+ Reserved";
constexpr std::string_view kPriorityLayout = "ThreadID@tid OldPriority:u8 NewPriority:u8 _:u16";
constexpr std::string_view kAutoBoostLayout =
    "LockAddress:ptr ThreadID@tid NewCpuPriorityFloor:u8 OldCpuPriority:u8 IoPriorities:u8 BoostFlags:u8";

constexpr auto kThreadEvents = std::to_array<EventRow>({
    {1, "Start", kThreadLayout},
    {2, "Stop", kThreadLayout},
    {3, "DCStart", kThreadLayout},
    {4, "DCStop", kThreadLayout},
    {36, "CSwitch", kSwitchLayout},
    {37, "CompCS", "Switches:switches"},
    {41, "SpinLock",
     "SpinLockAddress:ptr CallerAddress:ptr AcquireTime:u64 ReleaseTime:u64 WaitTimeInCycles SpinCount "
     "ThreadID@tid InterruptCount Irql:u8 AcquireDepth:u8 Flags:u8 _:bytes(5)"},
    {48, "SetPriority", kPriorityLayout},
    {49, "SetBasePriority", kPriorityLayout},
    {50, "Dispatcher/ReadyThread", "AwakenedThreadID@tid AdjustReason:i8 AdjustIncrement:i8 Flags:u8 _:u8"},
    {51, "SetPagePriority", kPriorityLayout},
    {52, "SetIoPriority", kPriorityLayout},
    {53, "SetAffinity", "Affinity:ptr ThreadID@tid Group:u16 _:u16"},
    {57, "WorkerThread", "ThreadID@tid StartTime:u64 ThreadRoutine:ptr"},
    {60, "AntiStarvationBoost", "ThreadID@tid ProcessorIndex:u16 Priority:u8 _:u8"},
    {61, "Migration",
     "ThreadID@tid SourceProcessorIndex:u16 TargetProcessorIndex:u16 Priority:u8 IdealProcessorAdjust:bool8 "
     "OldIdealProcessorIndex:u16"},
    {62, "Enqueue", "Entry:ptr ThreadID@tid"},
    {63, "Dequeue", "ThreadID@tid Count Entries[Count]:ptr"},
    {64, "WorkItemStart", "CallbackRoutine:ptr"},
    {65, "WorkItemStop", "CallbackRoutine:ptr"},
    {66, "AutoBoostSetFloor", kAutoBoostLayout},
    {67, "AutoBoostClearFloor", "LockAddress:ptr ThreadID@tid BoostBitmap"},
    {68, "AutoBoostEntryExhaustion", "LockAddress:ptr ThreadID@tid"},
    {69, "SubProcessTagChanged", "OldTag NewTag"},
    {72, "SetName", "ProcessID@pid ThreadID@tid ThreadName:wstr"},
});

constexpr std::string_view kImageLayout =
    "v0: ImageBase:ptr ImageSize FileName:wstr "
    "v1: ImageBase:ptr ImageSize:size ProcessID@pid FileName:wstr "
    "v2: ImageBase:ptr ImageSize:size ProcessID@pid ImageChecksum TimeDateStamp _ DefaultBase:ptr _:bytes(16) "
    "FileName:wstr "
    "v3: ImageBase:ptr ImageSize:size ProcessID@pid ImageChecksum TimeDateStamp SignatureLevel:u8 "
    "SignatureType:u8 _:u16 DefaultBase:ptr _:bytes(16) FileName:wstr";

constexpr auto kImageEvents = std::to_array<EventRow>({
    {2, "Unload", kImageLayout},
    {3, "DCStart", kImageLayout},
    {4, "DCStop", kImageLayout},
    {10, "Load", kImageLayout},
    {33, "KernelBase", "ImageBase:ptr"},
    {34, "HypercallPage", "HypercallPageVa:ptr"},
});

constexpr auto kAlpcEvents = std::to_array<EventRow>({
    {33, "SendMessage", "MessageID"},
    {34, "ReceiveMessage", "MessageID"},
    {35, "WaitForReply", "MessageID"},
    {36, "WaitForNewMessage", "IsServerPort PortName:wstr"},
    {37, "Unwait", "Status"},
});

constexpr auto kCriticalSectionEvents = std::to_array<EventRow>({
    {34, "Collision", "LockCount SpinCount:size OwningThread:size CritSecAddr:ptr"},
    {35, "Initialize", "SpinCount:size CritSecAddr:ptr"},
});

constexpr auto kDebugPrintEvents = std::to_array<EventRow>({
    {32, "DebugPrint", "Component Level Message:str"},
});

constexpr auto kTables = std::to_array<ProviderTable>({
    {providers::kProcess, "Process", kProcessEvents},
    {providers::kThread, "Thread", kThreadEvents},
    {providers::kImage, "Image", kImageEvents},
    {providers::kAlpc, "ALPC", kAlpcEvents},
    {providers::kCriticalSection, "CritSecTrace", kCriticalSectionEvents},
    {providers::kDbgPrint, "Debugger", kDebugPrintEvents},
});

}  // namespace

std::span<const ProviderTable> process_tables() {
  return kTables;
}

}  // namespace etwlens::events
