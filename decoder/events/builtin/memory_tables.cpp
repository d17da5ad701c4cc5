#include <array>

#include "decoder/events/builtin/tables.h"
#include "decoder/events/providers.h"

namespace etwlens::events {
namespace {

constexpr std::string_view kFaultLayout = "VirtualAddress:ptr ProgramCounter:ptr";
constexpr std::string_view kVirtualLayout = "BaseAddr:ptr Length:size ProcessID@pid Flags";
constexpr std::string_view kVirtualRundownLayout = "BaseAddr:ptr Length:size ProcessID@pid Flags | CommitSize:size";
constexpr std::string_view kHeapRangeLayout = "HeapHandle:ptr HeapRangeAddress:ptr HeapRangeSize:size";

constexpr auto kMemoryEvents = std::to_array<EventRow>({
    {10, "TransitionFault", kFaultLayout},
    {11, "DemandZeroFault", kFaultLayout},
    {12, "CopyOnWrite", kFaultLayout},
    {13, "GuardMemory", kFaultLayout},
    {14, "HardMemory", kFaultLayout},
    {15, "AccessViolation", kFaultLayout},
    {32, "HardFault", "InitialTime:i64 ReadOffset:u64 VirtualAddress:ptr FileKey:ptr ThreadID@tid ByteCount"},
    {98, "VirtualMem/Alloc", kVirtualLayout},
    {99, "VirtualMem/Free", kVirtualLayout},
    {100, "HeapRangeRundown",
     "HeapHandle:ptr HeapRangeFlags ProcessID@pid HeapRangeRangeCount _:align64 Ranges[HeapRangeRangeCount]:{ "
     "Address:ptr Size:size } "
     "v3: HeapHandle:ptr HeapRangeFlags ProcessID@pid HeapRangeRangeCount | Data:bytes"},
    {101, "HeapRangeCreate", "HeapHandle:ptr FirstRangeSize:size HeapRangeCreateFlags | _:align64"},
    {102, "HeapRangeReserve", kHeapRangeLayout},
    {103, "HeapRangeRelease", kHeapRangeLayout},
    {104, "HeapRangeDestroy", "HeapHandle:ptr"},
    {105, "ImageLoadBacked", "FileKey:ptr DeviceChar FileChar:u16 LoadFlags:u16"},
    {127, "VirtualRotate", "BaseAddr:ptr Length:size"},
    {128, "VirtualAllocDCStart", kVirtualRundownLayout},
    {129, "VirtualAllocDCStop", kVirtualRundownLayout},
    {134, "MemResetInfo", "BaseAddr:ptr Length:size Flags"},
});

constexpr std::string_view kHeapCommitLayout = "HeapHandle:ptr Address:ptr Size:size Caller | _:align64";

constexpr auto kHeapEvents = std::to_array<EventRow>({
    {32, "Create",
     "HeapHandle:ptr HeapFlags "
     "v3+ ReservedSpace:size CommittedSpace:size AllocatedSpace:size"},
    {33, "Alloc", "HeapHandle:ptr AllocSize:size AllocAddress:ptr SourceID"},
    {34, "ReAlloc",
     "HeapHandle:ptr NewAllocAddress:ptr OldAllocAddress:ptr NewAllocSize:size OldAllocSize:size SourceID"},
    {35, "Destroy", "HeapHandle:ptr"},
    {36, "Free", "HeapHandle:ptr FreeAddress:ptr SourceID"},
    {37, "Expand",
     "HeapHandle:ptr CommittedSize:size CommitAddress:ptr FreeSpace:size CommittedSpace:size ReservedSpace:size "
     "NoOfUCRs "
     "v3+ AllocatedSpace:size"},
    {42, "Contract",
     "HeapHandle:ptr DeCommittedSize:size DeCommitAddress:ptr FreeSpace:size CommittedSpace:size "
     "ReservedSpace:size NoOfUCRs "
     "v3+ AllocatedSpace:size"},
    {43, "Lock", "HeapHandle:ptr"},
    {44, "Unlock", "HeapHandle:ptr"},
    {45, "Validate", "HeapHandle:ptr"},
    {46, "Walk", "HeapHandle:ptr"},
    {51, "Commit", kHeapCommitLayout},
    {52, "Decommit", kHeapCommitLayout},
});

constexpr std::string_view kPoolLayout = "Type Tag:str(4) NumberOfBytes:size Entry:ptr | SessionID";

constexpr auto kPoolEvents = std::to_array<EventRow>({
    {32, "Alloc", kPoolLayout},
    {33, "SessionAlloc", kPoolLayout},
    {34, "Free", kPoolLayout},
    {35, "SessionFree", kPoolLayout},
});

constexpr std::string_view kHandleLayout = "Object:ptr Handle ObjectType:u16 | ObjectName:wstr";
constexpr std::string_view kObjectTypeLayout = "ObjectType:u16 _:u16 ObjectTypeName:wstr";
constexpr std::string_view kHandleRundownLayout = "Object:ptr ProcessID@pid Handle ObjectType:u16 | ObjectName:wstr";

constexpr auto kObjectEvents = std::to_array<EventRow>({
    {32, "CreateHandle", kHandleLayout},
    {33, "CloseHandle", kHandleLayout},
    {34, "DuplicateHandle", "Object:ptr SourceHandle TargetHandle TargetProcessID ObjectType:u16 | SourceProcessID"},
    {36, "TypeDCStart", kObjectTypeLayout},
    {37, "TypeDCEnd", kObjectTypeLayout},
    {38, "HandleDCStart", kHandleRundownLayout},
    {39, "HandleDCEnd", kHandleRundownLayout},
    {48, "CreateObject", "Object:ptr ObjectType:u16"},
    {49, "DeleteObject", "Object:ptr ObjectType:u16"},
    {50, "ReferenceObject", "Object:ptr Tag:str(4) Count"},
    {51, "DereferenceObject", "Object:ptr Tag:str(4) Count"},
});

constexpr auto kTables = std::to_array<ProviderTable>({
    {providers::kPageFault, "Memory", kMemoryEvents},
    {providers::kHeap, "HeapTrace", kHeapEvents, "HeapTraceProvider"},
    {providers::kPool, "Pool", kPoolEvents},
    {providers::kObject, "Object", kObjectEvents},
});

}  // namespace

std::span<const ProviderTable> memory_tables() {
  return kTables;
}

}  // namespace etwlens::events
