#include <array>

#include "decoder/events/builtin/tables.h"
#include "decoder/events/providers.h"

namespace etwlens::events {
namespace {

// InitialTime is a raw time stamp. The record is written when the routine returns.
constexpr std::string_view kDpcLayout = "InitialTime:i64 Routine:ptr";
constexpr std::string_view kIsrLayout =
    "v1: InitialTime:i64 Routine:ptr ReturnValue "
    "v2: InitialTime:i64 Routine:ptr ReturnValue:u8 Vector:u16 _:u8";
constexpr std::string_view kIntervalLayout = "SampleSource NewInterval OldInterval v3+ | SourceName:wstr";
constexpr std::string_view kSpinLockSettingsLayout =
    "SpinThreshold ContentionSampleRate AcquireSampleRate v3+ HoldThreshold";
constexpr std::string_view kTimerLayout =
    "DueTime:u64 MaximumDueTime:u64 Period:u64 Timer:ptr Callback:ptr CallbackContext:ptr TimerFlags:u8";

constexpr auto kPerfInfoEvents = std::to_array<EventRow>({
    {34, "Mark", "Message:str | _:bytes"},
    {46, "Sample",
     "InstructionPointer:ptr ThreadID@tid Count:u16 | ExecutingDPC:flag(0) ExecutingISR:flag(1) "
     "Priority:bits(3,5) _:u8 Rank:u8"},
    {47, "PMCSample", "InstructionPointer:ptr ThreadID@tid ProfileSource:u16 _:u16"},
    {48, "PMCConfig", "CounterCount CounterNames[CounterCount]:wstr"},
    {50, "ISR", "InitialTime:i64 Routine:ptr ReturnValue:u8 Vector:u16 _:u8 Message"},
    {51, "SysClEnter", "SysCallAddress:ptr"},
    {52, "SysClExit", "SysCallNtStatus"},
    {58, "DebuggerEnabled", ""},
    {66, "ThreadedDPC", kDpcLayout},
    {67, "ISR", kIsrLayout},
    {68, "DPC", kDpcLayout},
    {69, "TimerDPC", kDpcLayout},
    {70, "IOTimer", kDpcLayout},
    {72, "SetInterval", kIntervalLayout},
    {73, "CollectionStart", kIntervalLayout},
    {74, "CollectionEnd", kIntervalLayout},
    {75, "SpinLockCollectionStart", kSpinLockSettingsLayout},
    {76, "SpinLockCollectionEnd", kSpinLockSettingsLayout},
    {92, "UnexpectedISR", "Vector:u16"},
    {93, "IoStartTimer", "DeviceObject:ptr TimerRoutine:ptr"},
    {94, "IoStopTimer", "DeviceObject:ptr TimerRoutine:ptr"},
    {95, "PassiveISR", kIsrLayout},
    {96, "WdfISR", "Routine:ptr"},
    {97, "WdfPassiveISR", "Routine:ptr"},
    {98, "WdfDPC", "Routine:ptr"},
    {103, "WdfWorkItem", "Routine:ptr"},
    {104, "SetKTimer2", kTimerLayout},
    {105, "ExpireKTimer2", kTimerLayout},
    {106, "CancelKTimer2", "Timer:ptr"},
    {107, "DisableKTimer2", "Timer:ptr DisableCallback:ptr DisableContext:ptr TimerFlags:u8"},
    {108, "FinalizeKTimer2", "Timer:ptr DisableCallback:ptr DisableContext:ptr"},
    {114, "KernelHypercall", "CallCode IsFast:bool8 IsNested:bool8"},
});

constexpr std::string_view kStackDefinitionLayout = "StackKey:ptr Frames[*]:ptr";
constexpr std::string_view kStackReferenceLayout = "EventTimeStamp:i64 ProcessID@pid ThreadID@tid StackKey:ptr";

constexpr auto kStackWalkEvents = std::to_array<EventRow>({
    {32, "Stack", "EventTimeStamp:i64 ProcessID@pid ThreadID@tid Frames[*]:ptr"},
    {34, "KeyCreate", kStackDefinitionLayout},
    {35, "KeyDelete", kStackDefinitionLayout},
    {36, "KeyRundown", kStackDefinitionLayout},
    {37, "StackKeyKernel", kStackReferenceLayout},
    {38, "StackKeyUser", kStackReferenceLayout},
});

// Windows describes only IdleExitLatency. The other layouts have not been checked against a real trace.
constexpr std::string_view kIdleSelectionLayout = "SelectedState VetoCount VetoReasons[VetoCount]";

constexpr auto kPowerEvents = std::to_array<EventRow>({
    {51, "PerfStateChange", "Type NewState OldState Result:i32 Processors:u64"},
    {53, "IdleStateChange", "NewState OldState Processors:u64"},
    {54, "ThermalConstraint", "Constraint _ Processors:u64"},
    {57, "IdleEnter", "State | Properties:u16 ExpectedWakeReason:u8 _:u8 ExpectedDuration:u64"},
    {58, "IdleExit", "State Status"},
    {59, "PlatformIdleEnter", "State"},
    {60, "IdleExitLatency", "Flags PlatformState ProcessorState ReturnLatency TotalLatency"},
    {61, "ProcessorIdleSelection", kIdleSelectionLayout},
    {62, "PlatformIdleSelection", kIdleSelectionLayout},
    {63, "CoordinatedIdleEnter", "States[*]"},
    {64, "CoordinatedIdleExit", "StatesAndStatus[*]"},
});

constexpr auto kProcessorTraceEvents = std::to_array<EventRow>({
    {32, "",
     "EventTimeStamp:i64 ProcessID@pid ThreadID@tid IptOption:u64 TraceSize TracePosition Trace:bytes(TraceSize)"},
});

constexpr auto kTables = std::to_array<ProviderTable>({
    {providers::kPerfInfo, "PerfInfo", kPerfInfoEvents},
    {providers::kStackWalk, "StackWalk", kStackWalkEvents},
    {providers::kPower, "Power", kPowerEvents},
    {providers::kProcessorTrace, "ProcessorTrace", kProcessorTraceEvents},
});

}  // namespace

std::span<const ProviderTable> cpu_tables() {
  return kTables;
}

}  // namespace etwlens::events
