#include <array>

#include "decoder/events/builtin/tables.h"
#include "decoder/events/providers.h"

namespace etwlens::events {
namespace {

constexpr std::string_view kMasksLayout =
    "GroupMask1 GroupMask2 GroupMask3 GroupMask4 GroupMask5 GroupMask6 GroupMask7 GroupMask8 | "
    "KernelEventVersion";

constexpr auto kHeaderEvents = std::to_array<EventRow>({
    // UtcOffsetMinutes is Windows' bias: UTC less the local time.
    {0, "",
     "BufferSize Version ProviderVersion NumberOfProcessors EndTime:time TimerResolution MaxFileSize LogFileMode "
     "BuffersWritten StartBuffers PointerSize EventsLost CPUSpeed _:ptr _:ptr UtcOffsetMinutes:i32 _:bytes(172) "
     "BootTime:time PerfFreq:u64 StartTime:time ReservedFlags BuffersLost SessionName:wstr LogFileName:wstr"},
    {5, "Extension", kMasksLayout},
    {8, "RundownComplete", ""},
    {32, "EndExtension", kMasksLayout},
    {64, "DbgIdRSDS", "GuidSig:guid Age PDBFileName:str"},
    {66, "BuildInfo", "BuildString:str"},
    {67, "ProviderBinaryPath", "GuidCount Guids[GuidCount]:guid BinaryPath:wstr"},
    {80, "PartitionInfo", "EventVersion:u16 _:u16 PartitionType QpcOffsetFromRoot:i64 PartitionID:guid ParentID:guid"},
    {82, "LastDroppedTimes", "TimeStampCount _ TimeStamps[TimeStampCount]:i64"},
});

// Merging a file on Windows adds the records below.
constexpr std::string_view kPdbLayout = "ImageBase:ptr ProcessID@pid GuidSig:guid Age PDBFileName:str";

constexpr auto kImageIdEvents = std::to_array<EventRow>({
    {0, "", "ImageBase:ptr ImageSize:size ProcessID@pid TimeDateStamp OriginalFileName:wstr"},
    {32, "None", "ImageBase:ptr ProcessID@pid"},
    {36, "DbgID_RSDS", kPdbLayout},
    {37, "DbgID_ILRSDS", kPdbLayout},
    {38, "DbgPPDB", "ImageBase:ptr ProcessID@pid TimeDateStamp MajorVersion:u16 MinorVersion:u16"},
    {40, "DbgDeterm", "ImageBase:ptr ProcessID@pid"},
    {64, "FileVersion",
     "ImageSize TimeDateStamp OrigFileName:wstr FileDescription:wstr FileVersion:wstr BinFileVersion:wstr "
     "VerLanguage:wstr ProductName:wstr CompanyName:wstr ProductVersion:wstr FileId:wstr ProgramId:wstr"},
});

constexpr auto kMetadataEvents = std::to_array<EventRow>({
    {32, "EventInfo",
     "ProviderGuid:guid EventGuid:guid EventID:u16 Version:u8 Channel:u8 Level:u8 Opcode:u8 Task:u16 Keyword:u64 "
     "Schema:bytes"},
    {33, "EventMapInfo", "ProviderGuid:guid Map:bytes"},
});

constexpr auto kSystemEvents = std::to_array<EventRow>({
    {32, "BuildInfo", "InstallDate:time BuildLab:wstr ProductName:wstr"},
    {33, "SystemPaths", "SystemDirectory:wstr SystemWindowsDirectory:wstr"},
    {34, "UnknownVolume", "Value:wstr"},
    {35, "VolumeMapping", "NtPath:wstr DosPath:wstr"},
});

constexpr auto kWinSatEvents = std::to_array<EventRow>({
    {33, "WinSPR", "CompressedXml:bytes"},
    {35, "Metrics", "CompressedXml:bytes"},
    {37, "SystemConfig", "CompressedXml:bytes"},
});

constexpr auto kTables = std::to_array<ProviderTable>({
    {providers::kEventTrace, "EventTrace", kHeaderEvents},
    {providers::kImageId, "ImageID", kImageIdEvents, "KernelTraceControl"},
    {providers::kEventMetadata, "MetaData", kMetadataEvents, "KernelTraceControl"},
    {providers::kSystemConfigEx, "SysConfig", kSystemEvents},
    {providers::kWinSat, "WinSat", kWinSatEvents, "KernelTraceControl"},
});

}  // namespace

std::span<const ProviderTable> trace_tables() {
  return kTables;
}

}  // namespace etwlens::events
