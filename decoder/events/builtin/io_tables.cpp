#include <array>

#include "decoder/events/builtin/tables.h"
#include "decoder/events/providers.h"

namespace etwlens::events {
namespace {

// HighResResponseTime counts ticks of the performance counter.
constexpr std::string_view kTransferLayout =
    "v0: DiskNumber IrpFlags TransferSize _ ByteOffset:u64 FileKey:ptr "
    "v1+ HighResResponseTime:u64 "
    "v2: DiskNumber IrpFlags TransferSize _ ByteOffset:u64 FileKey:ptr Irp:ptr HighResResponseTime:u64 "
    "v3+ IssuingThreadID@tid";
constexpr std::string_view kDiskStartLayout = "v2: Irp:ptr v3+ IssuingThreadID@tid";
constexpr std::string_view kFlushLayout =
    "v2: DiskNumber IrpFlags HighResResponseTime:u64 Irp:ptr "
    "v3+ IssuingThreadID@tid";

constexpr auto kDiskEvents = std::to_array<EventRow>({
    {10, "Read", kTransferLayout},
    {11, "Write", kTransferLayout},
    {12, "ReadInit", kDiskStartLayout},
    {13, "WriteInit", kDiskStartLayout},
    {14, "FlushBuffers", kFlushLayout},
    {15, "FlushInit", kDiskStartLayout},
    {34, "DriverMajorFunctionCall",
     "v1: UniqMatchID RoutineAddr:ptr Irp:ptr MajorFunction MinorFunction FileKey:ptr "
     "v2: MajorFunction MinorFunction RoutineAddr:ptr FileKey:ptr Irp:ptr UniqMatchID"},
    {35, "DriverMajorFunctionReturn", "v1: UniqMatchID Irp:ptr v2: Irp:ptr UniqMatchID"},
    {37, "DriverCompletionRoutine", "Routine:ptr IrpPtr:ptr UniqMatchID"},
    {52, "DriverCompleteRequest", "RoutineAddr:ptr Irp:ptr UniqMatchID"},
    {53, "DriverCompleteRequestReturn", "Irp:ptr UniqMatchID"},
    {55, "OpticalRead", kTransferLayout},
    {56, "OpticalWrite", kTransferLayout},
    {57, "OpticalFlushBuffers", kFlushLayout},
    {58, "OpticalReadInit", kDiskStartLayout},
    {59, "OpticalWriteInit", kDiskStartLayout},
    {60, "OpticalFlushInit", kDiskStartLayout},
});

constexpr auto kSplitIoEvents = std::to_array<EventRow>({
    {32, "VolMgr", "ParentIrp:ptr ChildIrp:ptr"},
});

constexpr std::string_view kFileNameLayout = "FileKey:ptr FileName:wstr";
constexpr std::string_view kMapFileLayout =
    "ViewBase:ptr FileKey:ptr MiscInfo:u64 ViewSize:size ProcessID@pid "
    "v3: ViewBase:ptr FileKey:ptr MiscInfo:u64 ViewSize:size ByteOffset:u64 ProcessID@pid";
constexpr std::string_view kFileOperationLayout =
    "v2: IrpPtr:ptr ThreadID:size@tid FileObject:ptr FileKey:ptr "
    "v3: IrpPtr:ptr FileObject:ptr FileKey:ptr ThreadID@tid";
constexpr std::string_view kFileTransferLayout =
    "v2: Offset:u64 IrpPtr:ptr ThreadID:size@tid FileObject:ptr FileKey:ptr IoSize IoFlags "
    "v3: Offset:u64 IrpPtr:ptr FileObject:ptr FileKey:ptr ThreadID@tid IoSize IoFlags | _";
constexpr std::string_view kFileInfoLayout =
    "v2: IrpPtr:ptr ThreadID:size@tid FileObject:ptr FileKey:ptr ExtraInfo:size InfoClass "
    "v3: IrpPtr:ptr FileObject:ptr FileKey:ptr ExtraInfo:size ThreadID@tid InfoClass";
constexpr std::string_view kDirectoryLayout =
    "v2: IrpPtr:ptr ThreadID:size@tid FileObject:ptr FileKey:ptr Length InfoClass FileIndex FileName:wstr "
    "v3: IrpPtr:ptr FileObject:ptr FileKey:ptr ThreadID@tid Length InfoClass FileIndex FileName:wstr";
constexpr std::string_view kFilePathLayout =
    "IrpPtr:ptr FileObject:ptr FileKey:ptr ExtraInfo:size ThreadID@tid InfoClass FileName:wstr";
constexpr std::string_view kFilterStartLayout =
    "RoutineAddr:ptr FileObject:ptr FileContext:ptr IrpPtr:ptr CallbackDataPtr:ptr MajorFunction";
constexpr std::string_view kFilterEndLayout =
    "InitialTime:i64 RoutineAddr:ptr FileObject:ptr FileContext:ptr IrpPtr:ptr CallbackDataPtr:ptr "
    "MajorFunction";
constexpr std::string_view kFilterFailureLayout =
    "RoutineAddr:ptr FileObject:ptr FileContext:ptr IrpPtr:ptr CallbackDataPtr:ptr MajorFunction Status";

constexpr auto kFileEvents = std::to_array<EventRow>({
    {0, "Name", kFileNameLayout},
    {32, "FileCreate", kFileNameLayout},
    {35, "FileDelete", kFileNameLayout},
    {36, "FileRundown", kFileNameLayout},
    {37, "MapFile", kMapFileLayout},
    {38, "UnmapFile", kMapFileLayout},
    {39, "MapFileDCStart", kMapFileLayout},
    {40, "MapFileDCStop", kMapFileLayout},
    {64, "Create",
     "v2: IrpPtr:ptr ThreadID:size@tid FileObject:ptr CreateOptions FileAttributes ShareAccess FileName:wstr "
     "v3: IrpPtr:ptr FileObject:ptr ThreadID@tid CreateOptions FileAttributes ShareAccess FileName:wstr"},
    {65, "Cleanup", kFileOperationLayout},
    {66, "Close", kFileOperationLayout},
    {67, "Read", kFileTransferLayout},
    {68, "Write", kFileTransferLayout},
    {69, "SetInfo", kFileInfoLayout},
    {70, "Delete", kFileInfoLayout},
    {71, "Rename", kFileInfoLayout},
    {72, "DirEnum", kDirectoryLayout},
    {73, "Flush", kFileOperationLayout},
    {74, "QueryInfo", kFileInfoLayout},
    {75, "FSControl", kFileInfoLayout},
    {76, "OperationEnd", "IrpPtr:ptr ExtraInfo:size NtStatus"},
    {77, "DirNotify", kDirectoryLayout},
    {79, "DeletePath", kFilePathLayout},
    {80, "RenamePath", kFilePathLayout},
    {81, "SetLinkPath", kFilePathLayout},
    {96, "PreOpInit", kFilterStartLayout},
    {97, "PostOpInit", kFilterStartLayout},
    {98, "PreOpCompletion", kFilterEndLayout},
    {99, "PostOpCompletion", kFilterEndLayout},
    {100, "PreOpFailure", kFilterFailureLayout},
    {101, "PostOpFailure", kFilterFailureLayout},
});

constexpr std::string_view kKeyLayout =
    "v0: Status:size KeyHandle:ptr ElapsedTime:i64 KeyName:wstr "
    "v1: Status:size KeyHandle:ptr ElapsedTime:i64 Index KeyName:wstr "
    "v2: InitialTime:i64 Status Index KeyHandle:ptr KeyName:wstr";
constexpr std::string_view kValueLayout =
    "v0: Status:size KeyHandle:ptr ElapsedTime:i64 ValueName:wstr "
    "v1: Status:size KeyHandle:ptr ElapsedTime:i64 Index ValueName:wstr "
    "v2: InitialTime:i64 Status Index KeyHandle:ptr ValueName:wstr";
constexpr std::string_view kTransactionLayout = "TxrGuid:guid Status UowCount OperationTime:u64 Hive:wstr";

constexpr auto kRegistryEvents = std::to_array<EventRow>({
    {10, "Create", kKeyLayout},
    {11, "Open", kKeyLayout},
    {12, "Delete", kKeyLayout},
    {13, "Query", kKeyLayout},
    {14, "SetValue", kValueLayout},
    {15, "DeleteValue", kValueLayout},
    {16, "QueryValue", kValueLayout},
    {17, "EnumerateKey", kKeyLayout},
    {18, "EnumerateValueKey", kKeyLayout},
    {19, "QueryMultipleValue", kKeyLayout},
    {20, "SetInformation", kKeyLayout},
    {21, "Flush", kKeyLayout},
    {22, "KCBCreate", kKeyLayout},
    {23, "KCBDelete", kKeyLayout},
    {24, "KCBRundownBegin", kKeyLayout},
    {25, "KCBRundownEnd", kKeyLayout},
    {26, "Virtualize", kKeyLayout},
    {27, "Close", kKeyLayout},
    {28, "SetSecurity", kKeyLayout},
    {29, "QuerySecurity", kKeyLayout},
    {30, "TxRCommit", kTransactionLayout},
    {31, "TxRPrepare", kTransactionLayout},
    {32, "TxRRollback", kTransactionLayout},
    {34, "Counters", "Counters[*]:u64"},
    {35, "Config", "CurrentControlSet"},
    {36, "HiveInit", "Hive:ptr OperationType PoolTag Size FileName:wstr"},
    {37, "HiveDestroy", "Hive:ptr FileName:wstr Path:wstr"},
    {38, "HiveLink", "Hive:ptr Path:wstr"},
    {39, "HiveDCStop", "Size:u64 Hive:ptr LoadedKeyCount FileName:wstr LinkPath:wstr"},
    {40, "HiveDirty", "Hive:ptr LinkPath:wstr DirtyReason"},
    {48, "ChangeNotify", "Notification:ptr KeyHandle:ptr Type:u8 WatchSubtree:bool8 Primary:bool8"},
});

constexpr auto kTables = std::to_array<ProviderTable>({
    {providers::kDiskIo, "DiskIO", kDiskEvents},
    {providers::kSplitIo, "SplitIo", kSplitIoEvents},
    {providers::kFileIo, "FileIO", kFileEvents},
    {providers::kRegistry, "Registry", kRegistryEvents},
});

}  // namespace

std::span<const ProviderTable> io_tables() {
  return kTables;
}

}  // namespace etwlens::events
