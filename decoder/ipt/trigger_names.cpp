#include "decoder/ipt/trigger_names.h"

#include <array>

#include "decoder/events/providers.h"

namespace etwlens::ipt {
namespace {

using namespace providers;

struct Trigger {
  Guid provider;
  uint8_t opcode;
  std::string_view name;
};

// The profile schema lists only the names. Each is paired here with the event that it describes.
constexpr auto kTriggers = std::to_array<Trigger>({
    {kThread, 1, "ThreadCreate"},
    {kThread, 2, "ThreadDelete"},
    {kThread, 36, "CSwitch"},
    {kThread, 48, "ThreadSetPriority"},
    {kThread, 49, "ThreadSetBasePriority"},
    {kThread, 50, "ReadyThread"},
    {kPerfInfo, 46, "SampledProfile"},
    {kPerfInfo, 47, "PmcInterrupt"},
    {kPerfInfo, 51, "SystemCallEnter"},
    {kPerfInfo, 52, "SystemCallExit"},
    {kProcess, 1, "ProcessCreate"},
    {kProcess, 2, "ProcessDelete"},
    {kImage, 10, "ImageLoad"},
    {kImage, 2, "ImageUnload"},
    {kDiskIo, 12, "DiskReadInit"},
    {kDiskIo, 13, "DiskWriteInit"},
    {kDiskIo, 15, "DiskFlushInit"},
    {kFileIo, 37, "MapFile"},
    {kFileIo, 38, "UnMapFile"},
    {kFileIo, 64, "FileCreate"},
    {kFileIo, 65, "FileCleanup"},
    {kFileIo, 66, "FileClose"},
    {kFileIo, 67, "FileRead"},
    {kFileIo, 68, "FileWrite"},
    {kFileIo, 69, "FileSetInformation"},
    {kFileIo, 70, "FileDelete"},
    {kFileIo, 71, "FileRename"},
    {kFileIo, 72, "FileDirEnum"},
    {kFileIo, 73, "FileFlush"},
    {kFileIo, 74, "FileQueryInformation"},
    {kFileIo, 75, "FileFSCTL"},
    {kFileIo, 76, "FileOpEnd"},
    {kFileIo, 77, "FileDirNotify"},
    {kPageFault, 32, "HardFault"},
    {kPageFault, 98, "VirtualAllocation"},
    {kPageFault, 99, "VirtualFree"},
    {kRegistry, 10, "RegistryCreateKey"},
    {kRegistry, 11, "RegistryOpenKey"},
    {kRegistry, 12, "RegistryDeleteKey"},
    {kRegistry, 13, "RegistryQueryKey"},
    {kRegistry, 14, "RegistrySetValue"},
    {kRegistry, 15, "RegistryDeleteValue"},
    {kRegistry, 16, "RegistryQueryValue"},
    {kRegistry, 17, "RegistryEnumerateKey"},
    {kRegistry, 18, "RegistryEnumerateValueKey"},
    {kRegistry, 21, "RegistryFlush"},
    {kRegistry, 27, "RegistryCloseKey"},
    {kAlpc, 33, "AlpcSendMessage"},
    {kAlpc, 34, "AlpcReceiveMessage"},
    {kAlpc, 35, "AlpcWaitForReply"},
    {kAlpc, 36, "AlpcWaitForNewMessage"},
    {kAlpc, 37, "AlpcUnwait"},
    {kPool, 32, "PoolAllocation"},
    {kPool, 34, "PoolFree"},
    {kObject, 32, "HandleCreate"},
    {kObject, 33, "HandleClose"},
    {kObject, 34, "HandleDuplicate"},
    {kObject, 48, "ObjectCreate"},
    {kObject, 49, "ObjectDelete"},
    {kObject, 50, "ObjectReference"},
    {kObject, 51, "ObjectDereference"},
});

}  // namespace

std::optional<std::string_view> trigger_name(const EventType& type) {
  for (const Trigger& trigger : kTriggers) {
    if (trigger.opcode == type.opcode && trigger.provider == type.provider) return trigger.name;
  }
  return std::nullopt;
}

}  // namespace etwlens::ipt
