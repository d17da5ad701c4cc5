#include <array>

#include "decoder/events/builtin/tables.h"
#include "decoder/events/providers.h"

namespace etwlens::events {
namespace {

constexpr std::string_view kProcessorCapLayout = "Group:u16 Number:u8 Cap";
constexpr std::string_view kHypervisorCapLayout = "LpIndex Cap";
constexpr std::string_view kPerfCheckLayout = "PpmCheckTime:u64";
constexpr std::string_view kCapabilitiesLayout =
    "v0: Group:u16 Number:u8 IdleStateCount IdleImplementation NominalFrequency MaximumPerformancePercent "
    "MinimumPerformancePercent MinimumThrottlePercent PerformanceImplementation v1+";
constexpr std::string_view kPerfStateLayout =
    "v0: State Speed Group:u16 Number:u8 v1+ Performance v2+ TolerancePercent "
    "v3+ MinPercent MaxPercent EppPercent ActivityWindow Autonomous:bool32 Initiated:bool32 VirtualLittle:bool32 "
    "v4: State Speed Group:u16 Number:u8 Performance TolerancePercent MinPercent MaxPercent EppPercent "
    "ActivityWindow Autonomous:bool32 Initiated:bool32 QosClass "
    "v5+ ResourcePriority:u64 ResourcePriorityPercent";
// No public source lists the members of the structures in QosClasses and CstStates, so they stay bytes.
constexpr std::string_view kQosSelectionLayout = "v0: DomainId QosClassCount:u16 QosClasses:bytes v1+";
constexpr std::string_view kPlatformVetoLayout = "StateIndex VetoReason";
constexpr std::string_view kProcessorVetoLayout = "Group:u16 Number:u8 StateIndex VetoReason";

// Events whose names end in Hv come from the hypervisor's processors, which LpIndex counts.
constexpr auto kProcessorPowerEvents = std::to_array<EventRow>({
    {9, "DomainPerfStateChange",
     "v0: State Speed GroupCount:u16 Group[GroupCount]:{ Group:u16 Mask:addr64 } v1+ Performance "
     "v2+ MinPercent MaxPercent TolerancePercent v3+ Autonomous:bool32"},
    {10, "ProcessorPerfStateChange", kPerfStateLayout},
    {11, "PerfCheck/Start", "v0: PpmCheckTime:u64 v1+ AdjustedCheckTime:u64 StartPhase"},
    {12, "RecordedUtility",
     "v0: PpmCheckTime:u64 IdleTime:u64 BusyTime:u64 Frequency Group:u16 Number:u8 "
     "v1+ DeliveredPerformance Utility:u16 AffinitizedUtility:u16 FrequencySensitivity:u8 "
     "v2+ BufferingPercent:u8 StallTime:u64 v3+ ImportantPercent:u8 v4+ IdealPercent:u8"},
    {13, "ExpectedUtility",
     "PpmCheckTime:u64 IdleTimeInMs BusyTimeInMs ExcessBusyTimeInMs Frequency Group:u16 Number:u8"},
    {14, "ParkCore", "v0: PpmCheckTime:u64 Group:u16 Number:u8 v1+ SoftParked:bool32"},
    {15, "UnparkCore", "PpmCheckTime:u64 Group:u16 Number:u8"},
    {16, "PerfCheck/Stop", kPerfCheckLayout},
    {18, "ProcessorPerfStateChange", kPerfStateLayout},
    {44, "BiosCStatesRundown",
     "Group:u16 Number:u8 FadtC2Latency:u16 FadtC3Latency:u16 CStateVersionInUse StateCount CstStates:bytes"},
    {46, "PccCapChange", kProcessorCapLayout},
    {47, "BiosCapChange", kProcessorCapLayout},
    {48, "ThermalCapChange", kProcessorCapLayout},
    {49, "PerfCheck/Makeup", ""},
    {52, "LatencySensitivityHint", "HintType"},
    {53, "ParkNodeRecordedStats",
     "v0: Group:u16 Affinity:ptr ConcurrentCores:u8 HistogramSize ConcurrencyHistogram[HistogramSize]:u64 "
     "v1+ DistributeCores:u8 v2+ ConcurrencyHistogramDelta[HistogramSize]:u64 "
     "v3: NodeIndex:u16 GroupCount:u16 Group[GroupCount]:{ Group:u16 Mask:addr64 } ConcurrentCores:u16 HistogramSize "
     "ConcurrencyHistogram[HistogramSize]:u64 DistributeCores:u16 ConcurrencyHistogramDelta[HistogramSize]:u64"},
    {55, "Summary2", kCapabilitiesLayout},
    {56, "Summary2", kCapabilitiesLayout},
    {64, "ProcessorPerformanceRundown",
     "v0: Group:u16 Number:u8 Parked:bool32 BiosCap ThermalCap DesiredPerformance NominalFrequency "
     "v1+ MinPercent MaxPercent TolerancePercent DeliveredPerformance "
     "v2+ EfficiencyClass:u8 SchedulingClass:u8 Autonomous:bool32 "
     "v3+ EppPercent ActivityWindow VirtualLittle:bool32 RelativePerformance "
     "v4: Group:u16 Number:u8 Parked:bool32 BiosCap ThermalCap DesiredPerformance NominalFrequency MinPercent "
     "MaxPercent TolerancePercent DeliveredPerformance EfficiencyClass:u8 SchedulingClass:u8 Autonomous:bool32 "
     "EppPercent ActivityWindow QosClass RelativePerformance "
     "v5+ EfficiencySchedulingClass:u8 v6+ TargetFrequency v7+ SoftParked:bool32 v8+ DeliveredFrequencyMhz "
     "v9+ FurtherFields:bytes"},
    {65, "ParkNodeRundown",
     "v0: Group:u16 Affinity:ptr Parked:ptr LpiCap:u8 v1+ ThermalCap:u8 v2+ ParkHint:ptr v3+ SoftParked:ptr "
     "v4: NodeIndex:u16 GroupCount:u16 Group[GroupCount]:{ Group:u16 Mask:addr64 } "
     "Parked[GroupCount]:{ Group:u16 Mask:addr64 } LpiCap:u16 ThermalCap:u16 "
     "ParkHint[GroupCount]:{ Group:u16 Mask:addr64 } SoftParked[GroupCount]:{ Group:u16 Mask:addr64 }"},
    {66, "ParkNodeCapChange", "v0: Group:u16 Affinity:ptr LpiCap:u8 v1+ ThermalCap:u8"},
    {68, "ProcessorIdRundown", "v0: Group:u16 Number:u8 AcpiId InterruptControllerId v1+ ProcessorIndex v2+ HvLpIndex"},
    {82, "PlatformAccountingBucketIntervalsRundown", "IntervalLimitsCount IntervalLimits[IntervalLimitsCount]:u64"},
    {83, "PlatformIdleVetoIncrement", kPlatformVetoLayout},
    {84, "PlatformIdleVetoDecrement", kPlatformVetoLayout},
    {85, "ProcessorIdleVetoIncrement", kProcessorVetoLayout},
    {86, "ProcessorIdleVetoDecrement", kProcessorVetoLayout},
    {87, "PlatformIdleVetoRundown", "StateIndex VetoReason VetoCount"},
    {88, "ProcessorIdleVetoRundown", "Group:u16 Number:u8 StateIndex VetoReason VetoCount"},
    {91, "VetoNameRundown", "VetoReason Name:wstr"},
    {100, "PerfCheck/Start", "PpmCheckTime:u64 AdjustedCheckTime:u64 PipelineId"},
    {111, "DeliveredPerfChange",
     "v0: Group:u16 Number:u8 DeliveredPerformance v1+ DurationInUs:u64 v2+ DeliveredFrequency"},
    {121, "AutonomousModeChange", "Group:u16 Number:u8 Autonomous:bool32"},
    {138, "SoftParkStateChange", "PpmCheckTime:u64 Group:u16 Number:u8 SoftParked:bool32"},
    {139, "RecordedUtilityHv",
     "v0: PpmCheckTime:u64 IdleTime:u64 BusyTime:u64 Frequency LpIndex DeliveredPerformance Utility:u16 "
     "AffinitizedUtility:u16 FrequencySensitivity:u8 BufferingPercent:u8 StallTime:u64 "
     "v1+ ImportantPercent:u8 v2+ IdealPercent:u8"},
    {141, "DeliveredPerfChangeHv", "LpIndex DeliveredPerformance DurationInUs:u64 DeliveredFrequencyMhz"},
    {142, "ExpectedUtilityHv", "PpmCheckTime:u64 IdleTimeInMs BusyTimeInMs ExcessBusyTimeInMs Frequency LpIndex"},
    {144, "ProcessorPerfStateChangeHv",
     "State Speed LpIndex Performance TolerancePercent MinPercent MaxPercent EppPercent ActivityWindow "
     "Autonomous:bool32 Initiated:bool32 QosClass"},
    {145, "BiosCapChangeHv", kHypervisorCapLayout},
    {146, "ThermalCapChangeHv", kHypervisorCapLayout},
    {147, "ProcessorPerformanceRundownHv",
     "LpIndex BiosCap ThermalCap DesiredPerformance NominalFrequency MinPercent MaxPercent TolerancePercent "
     "DeliveredPerformance Autonomous:bool32 EppPercent ActivityWindow RelativePerformance TargetFrequency "
     "DeliveredFrequency"},
    {148, "DeliveredPerfChange", "Group:u16 Number:u8 DeliveredPerformance DurationInUs:u64 DeliveredFrequencyMhz"},
    {150, "Summary2Hv",
     "LpIndex IdleStateCount IdleImplementation NominalFrequency MaximumPerformancePercent "
     "MinimumPerformancePercent MinimumThrottlePercent PerformanceImplementation"},
    {158, "BiosCStatesRundownHv",
     "LpIndex FadtC2Latency:u16 FadtC3Latency:u16 CStateVersionInUse StateCount CstStates:bytes"},
    {202, "QosClassPerfSelection", kQosSelectionLayout},
    {203, "QosClassPerfSelectionRundown", kQosSelectionLayout},
});

constexpr auto kProcessorPowerTables = std::to_array<ProviderTable>({
    {providers::kProcessorPower, "", kProcessorPowerEvents, "Microsoft-Windows-Kernel-Processor-Power"},
    // It writes TraceLogging events, which bring their own names and fields.
    {providers::kKernelTimer, "", {}, "Microsoft.Windows.Kernel.Timer"},
});

}  // namespace

std::span<const ProviderTable> processor_power_tables() {
  return kProcessorPowerTables;
}

}  // namespace etwlens::events
