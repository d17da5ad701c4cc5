#include <array>

#include "decoder/events/builtin/tables.h"
#include "decoder/events/providers.h"

namespace etwlens::events {
namespace {

constexpr std::string_view kImageLayout =
    "ImageBase:ptr ImageSize:size ProcessID@pid ImageCheckSum TimeDateStamp DefaultBase:ptr ImageName:wstr";
constexpr std::string_view kPriorityLayout = "ProcessID@pid ThreadID@tid OldPriority:u8 NewPriority:u8";
constexpr std::string_view kFreezeLayout = "v0: FrozenProcessID@pid v1+ CreateTime:time";
constexpr std::string_view kJobLayout = "ContainerID:guid JobID StatusCode";

constexpr auto kKernelProcessEvents = std::to_array<EventRow>({
    {1, "ProcessStart/Start",
     "v0: ProcessID@pid CreateTime:time ParentProcessID SessionID ImageName:wstr "
     "v1: ProcessID@pid CreateTime:time ParentProcessID SessionID Flags ImageName:wstr "
     "v2+ ImageChecksum TimeDateStamp PackageFullName:wstr PackageRelativeAppId:wstr "
     "v3: ProcessID@pid ProcessSequenceNumber:u64 CreateTime:time ParentProcessID "
     "ParentProcessSequenceNumber:u64 SessionID Flags ProcessTokenElevationType ProcessTokenIsElevated "
     "MandatoryLabel:sid ImageName:wstr ImageChecksum TimeDateStamp PackageFullName:wstr "
     "PackageRelativeAppId:wstr "
     "v4+ SecurityMitigations "
     "v5+ PartitionID ProcessMachine:u16"},
    {2, "ProcessStop/Stop",
     "v0: ProcessID@pid CreateTime:time ExitTime:time ExitCode TokenElevationType HandleCount CommitCharge:u64 "
     "CommitPeak:u64 ImageName:str "
     "v1: ProcessID@pid CreateTime:time ExitTime:time ExitCode TokenElevationType HandleCount CommitCharge:u64 "
     "CommitPeak:u64 CPUCycleCount:u64 ReadOperationCount WriteOperationCount ReadTransferKiloBytes "
     "WriteTransferKiloBytes HardFaultCount ImageName:str "
     "v2: ProcessID@pid ProcessSequenceNumber:u64 CreateTime:time ExitTime:time ExitCode TokenElevationType "
     "HandleCount CommitCharge:u64 CommitPeak:u64 CPUCycleCount:u64 ReadOperationCount WriteOperationCount "
     "ReadTransferKiloBytes WriteTransferKiloBytes HardFaultCount ImageName:str"},
    {3, "ThreadStart/Start",
     "v0: ProcessID@pid ThreadID@tid StackBase:ptr StackLimit:ptr UserStackBase:ptr UserStackLimit:ptr "
     "StartAddr:ptr Win32StartAddr:ptr TebBase:ptr "
     "v1+ SubProcessTag"},
    {4, "ThreadStop/Stop",
     "v0: ProcessID@pid ThreadID@tid StackBase:ptr StackLimit:ptr UserStackBase:ptr UserStackLimit:ptr "
     "StartAddr:ptr Win32StartAddr:ptr TebBase:ptr "
     "v1+ SubProcessTag CycleTime:u64"},
    {5, "ImageLoad", kImageLayout},
    {6, "ImageUnload", kImageLayout},
    {7, "CpuBasePriorityChange", kPriorityLayout},
    {8, "CpuPriorityChange", kPriorityLayout},
    {9, "PagePriorityChange", kPriorityLayout},
    {10, "IoPriorityChange", kPriorityLayout},
    {11, "ProcessFreeze/Start", kFreezeLayout},
    {12, "ProcessFreeze/Stop", kFreezeLayout},
    {13, "Job/Start", kJobLayout},
    {14, "JobTerminate/Stop", kJobLayout},
    {15, "ProcessRundown",
     "v0: ProcessID@pid CreateTime:time ParentProcessID SessionID Flags ImageName:wstr ImageChecksum "
     "TimeDateStamp PackageFullName:wstr PackageRelativeAppId:wstr "
     "v1: ProcessID@pid ProcessSequenceNumber:u64 CreateTime:time ParentProcessID "
     "ParentProcessSequenceNumber:u64 SessionID Flags ProcessTokenElevationType ProcessTokenIsElevated "
     "MandatoryLabel:sid ImageName:wstr ImageChecksum TimeDateStamp PackageFullName:wstr "
     "PackageRelativeAppId:wstr "
     "v2+ SecurityMitigations "
     "v3+ PartitionID ProcessMachine:u16"},
    {21, "ThreadWorkOnBehalfUpdate", "OldWorkOnBehalfThreadID NewWorkOnBehalfThreadID"},
});

// Windows 7 writes connid as wide as a pointer.
constexpr std::string_view kPacket4Layout =
    "PID@pid size daddr:ipv4 saddr:ipv4 dport:port sport:port seqnum connid | _:align64";
constexpr std::string_view kPacket6Layout =
    "PID@pid size daddr:ipv6 saddr:ipv6 dport:port sport:port seqnum connid | _:align64";
constexpr std::string_view kConnect4Layout =
    "PID@pid size daddr:ipv4 saddr:ipv4 dport:port sport:port mss:u16 sackopt:u16 tsopt:u16 wsopt:u16 rcvwin "
    "rcvwinscale:i16 sndwinscale:i16 seqnum connid | _:align64";
constexpr std::string_view kConnect6Layout =
    "PID@pid size daddr:ipv6 saddr:ipv6 dport:port sport:port mss:u16 sackopt:u16 tsopt:u16 wsopt:u16 rcvwin "
    "rcvwinscale:i16 sndwinscale:i16 seqnum connid | _:align64";
constexpr std::string_view kFailureLayout = "Proto:u16 FailureCode:u16";

constexpr auto kKernelNetworkEvents = std::to_array<EventRow>({
    {10, "KERNEL_NETWORK_TASK_TCPIP/Datasent.",
     "PID@pid size daddr:ipv4 saddr:ipv4 dport:port sport:port startime endtime seqnum connid | _:align64"},
    {11, "KERNEL_NETWORK_TASK_TCPIP/Datareceived.", kPacket4Layout},
    {12, "KERNEL_NETWORK_TASK_TCPIP/Connectionattempted.", kConnect4Layout},
    {13, "KERNEL_NETWORK_TASK_TCPIP/Disconnectissued.", kPacket4Layout},
    {14, "KERNEL_NETWORK_TASK_TCPIP/Dataretransmitted.", kPacket4Layout},
    {15, "KERNEL_NETWORK_TASK_TCPIP/Connectionaccepted.", kConnect4Layout},
    {16, "KERNEL_NETWORK_TASK_TCPIP/Reconnectattempted.", kPacket4Layout},
    {17, "KERNEL_NETWORK_TASK_TCPIP/TCPconnectionattemptfailed.", kFailureLayout},
    {18, "KERNEL_NETWORK_TASK_TCPIP/Protocolcopieddataonbehalfofuser.", kPacket4Layout},
    {26, "KERNEL_NETWORK_TASK_TCPIP/Datasent.",
     "PID@pid size daddr:ipv6 saddr:ipv6 dport:port sport:port startime endtime seqnum connid | _:align64"},
    {27, "KERNEL_NETWORK_TASK_TCPIP/Datareceived.", kPacket6Layout},
    {28, "KERNEL_NETWORK_TASK_TCPIP/Connectionattempted.", kConnect6Layout},
    {29, "KERNEL_NETWORK_TASK_TCPIP/Disconnectissued.", kPacket6Layout},
    {30, "KERNEL_NETWORK_TASK_TCPIP/Dataretransmitted.", kPacket6Layout},
    {31, "KERNEL_NETWORK_TASK_TCPIP/Connectionaccepted.", kConnect6Layout},
    {32, "KERNEL_NETWORK_TASK_TCPIP/Reconnectattempted.", kPacket6Layout},
    {34, "KERNEL_NETWORK_TASK_TCPIP/Protocolcopieddataonbehalfofuser.", kPacket6Layout},
    {42, "KERNEL_NETWORK_TASK_UDPIP/DatasentoverUDPprotocol.", kPacket4Layout},
    {43, "KERNEL_NETWORK_TASK_UDPIP/DatareceivedoverUDPprotocol.", kPacket4Layout},
    {49, "KERNEL_NETWORK_TASK_UDPIP/UDPconnectionattemptfailed.", kFailureLayout},
    {58, "KERNEL_NETWORK_TASK_UDPIP/DatasentoverUDPprotocol.", kPacket6Layout},
    {59, "KERNEL_NETWORK_TASK_UDPIP/DatareceivedoverUDPprotocol.", kPacket6Layout},
});

constexpr auto kHeapSnapshotEvents = std::to_array<EventRow>({
    {100, "HeapSnapshot/Data",
     "v1: HeapSnapshotInstance HeapSnapshotSequence HeapSnapshotBufferLen "
     "HeapSnapshotBuffer:bytes(HeapSnapshotBufferLen)"},
    {200, "HeapSnapshot/Total", "v1: HeapSnapshotInstance TotalData"},
});

constexpr auto kUmdhTextEvents = std::to_array<EventRow>({
    {1, "Text", "v1: NumberBase Offset Length Bytes:bytes(Length)"},
});

constexpr auto kTables = std::to_array<ProviderTable>({
    {providers::kKernelProcess, "", kKernelProcessEvents, "Microsoft-Windows-Kernel-Process"},
    {providers::kKernelNetwork, "", kKernelNetworkEvents, "Microsoft-Windows-Kernel-Network"},
    {providers::kHeapSnapshot, "", kHeapSnapshotEvents, "Microsoft-Windows-Heap-Snapshot"},
    {providers::kUmdhText, "", kUmdhTextEvents, "etwlens-UMDH"},
});

}  // namespace

std::span<const ProviderTable> manifest_tables() {
  return kTables;
}

}  // namespace etwlens::events
