#include "decoder/events/kernel_names.h"

#include <algorithm>
#include <array>

#include "decoder/base/text.h"
#include "decoder/events/builtin/builtin_schemas.h"
#include "decoder/events/providers.h"

namespace etwlens::events {
namespace {

using namespace masks;

constexpr unsigned kGroupShift = 8;
constexpr size_t kHookCount = providers::kByKernelGroup.size() << kGroupShift;
// An image load is written in the process group, and shown in the image class.
constexpr HookId kImageLoad = 0x030A;
constexpr HookId kImageLoadAsShown = 0x140A;
constexpr HookId kHeapGroup = 0x10;
constexpr HookId kFirstHeapRangeHook = 0x0264;
constexpr HookId kLastHeapRangeHook = 0x0268;

struct NamedHook {
  std::string_view name;
  HookId hook;
};

struct Keyword {
  std::string_view name;
  GroupMask mask;
};

struct HookRange {
  HookId first;
  HookId last;
  GroupMask mask;
};

// clang-format off
// WPR's schema lists only the names. Each is paired here with the event or the switch that it describes.
constexpr auto kWprEvents = std::to_array<NamedHook>({
    {"DiskReadInit", 0x010C}, {"DiskWriteInit", 0x010D}, {"DiskFlushInit", 0x010F}, {"PagefaultTransition", 0x020A},
    {"PagefaultDemandZero", 0x020B}, {"PagefaultCopyOnWrite", 0x020C}, {"PagefaultGuard", 0x020D},
    {"PagefaultHard", 0x020E}, {"PagefaultAV", 0x020F}, {"HardFault", 0x0220}, {"VirtualAllocation", 0x0262},
    {"VirtualFree", 0x0263}, {"HeapRangeCreate", 0x0265}, {"HeapRangeReserve", 0x0266}, {"HeapRangeRelease", 0x0267},
    {"HeapRangeDestroy", 0x0268}, {"ProcessCreate", 0x0301}, {"ProcessDelete", 0x0302}, {"ImageLoad", 0x030A},
    {"ProcessFreeze", 0x0324}, {"ProcessResume", 0x0325}, {"MapFile", 0x0425}, {"UnMapFile", 0x0426},
    {"FileCreate", 0x0440}, {"FileCleanup", 0x0441}, {"FileClose", 0x0442}, {"FileRead", 0x0443}, {"FileWrite", 0x0444},
    {"FileSetInformation", 0x0445}, {"FileDelete", 0x0446}, {"FileRename", 0x0447}, {"FileDirEnum", 0x0448},
    {"FileFlush", 0x0449}, {"FileQueryInformation", 0x044A}, {"FileFSCTL", 0x044B}, {"FileOpEnd", 0x044C},
    {"FileDirNotify", 0x044D}, {"MiniFilterPreOpInit", 0x0460}, {"MiniFilterPostOpInit", 0x0461},
    {"ThreadCreate", 0x0501}, {"ThreadDelete", 0x0502}, {"ThreadDCStart", 0x0503}, {"ThreadDCEnd", 0x0504},
    {"CSwitch", 0x0524}, {"ExecutiveResource", 0x052B}, {"ThreadSetPriority", 0x0530},
    {"ThreadSetBasePriority", 0x0531}, {"ReadyThread", 0x0532}, {"KernelQueueEnqueue", 0x053E},
    {"KernelQueueDequeue", 0x053F}, {"RegistryCreateKey", 0x090A}, {"RegistryOpenKey", 0x090B},
    {"RegistryDeleteKey", 0x090C}, {"RegistryQueryKey", 0x090D}, {"RegistrySetValue", 0x090E},
    {"RegistryDeleteValue", 0x090F}, {"RegistryQueryValue", 0x0910}, {"RegistryEnumerateKey", 0x0911},
    {"RegistryEnumerateValueKey", 0x0912}, {"RegistryQueryMultipleValue", 0x0913}, {"RegistrySetInformation", 0x0914},
    {"RegistryFlush", 0x0915}, {"RegistryKcbCreate", 0x0916}, {"RegistryKcbDelete", 0x0917},
    {"RegistryVirtualize", 0x091A}, {"RegistryCloseKey", 0x091B}, {"RegistrySetSecurity", 0x091C},
    {"RegistryQuerySecurity", 0x091D}, {"RegHiveInit", 0x0924}, {"RegHiveDestroy", 0x0925}, {"RegHiveLink", 0x0926},
    {"RegHiveDirty", 0x0928}, {"PoolAllocation", 0x0E20}, {"PoolAllocationSession", 0x0E21}, {"PoolFree", 0x0E22},
    {"PoolFreeSession", 0x0E23}, {"Mark", 0x0F22}, {"SampledProfile", 0x0F2E}, {"PmcInterrupt", 0x0F2F},
    {"SystemCallEnter", 0x0F33}, {"SystemCallExit", 0x0F34}, {"SampledProfileSetInterval", 0x0F48},
    {"HeapCreate", 0x1020}, {"HeapAllocation", 0x1021}, {"HeapReallocation", 0x1022}, {"HeapDestroy", 0x1023},
    {"HeapFree", 0x1024}, {"HandleCreate", 0x1120}, {"HandleClose", 0x1121}, {"HandleDuplicate", 0x1122},
    {"ObjectCreate", 0x1130}, {"ObjectDelete", 0x1131}, {"ObjectReference", 0x1132}, {"ObjectDereference", 0x1133},
    {"PowerPerfStateChange", 0x1233}, {"PowerIdleStateChange", 0x1235}, {"PowerThermalConstraint", 0x1236},
    {"ImageUnload", 0x1402}, {"AlpcSendMessage", 0x1A21}, {"AlpcReceiveMessage", 0x1A22}, {"AlpcWaitForReply", 0x1A23},
    {"AlpcWaitForNewMessage", 0x1A24}, {"AlpcUnwait", 0x1A25}, {"SplitIO", 0x1B20},
});

constexpr auto kKeywords = std::to_array<Keyword>({
    {"ProcessThread", kProcess | kThread}, {"Loader", kLoader}, {"ProcessCounter", kProcessCounter},
    {"DiskIO", kDiskIo}, {"Filename", kFileName}, {"DiskIOInit", kDiskIoInit}, {"AllFaults", kAllFaults},
    {"HardFaults", kHardFaults}, {"VAMap", kVaMap}, {"NetworkTrace", kNetwork}, {"Registry", kRegistry},
    {"Alpc", kAlpc}, {"SplitIO", kSplitIo}, {"FileIO", kFileIo}, {"FileIOInit", kFileIoInit}, {"Memory", 0x20000001},
    {"SampledProfile", kSampledProfile}, {"CSwitch", kContextSwitch}, {"FootPrint", 0x20000008}, {"Drivers", kDrivers},
    {"ReferenceSet", 0x20000020}, {"Pool", kPool}, {"DPC", kDpc}, {"CompactCSwitch", kCompactSwitch},
    {"ReadyThread", kReadyThread}, {"PmcProfile", kPmcProfile}, {"ThreadPriority", kThreadPriority},
    {"Interrupt", kInterrupt}, {"VirtualAllocation", kVirtualAllocation}, {"SpinLock", kSpinLock},
    {"SynchronizationObjects", kSyncObjects}, {"MemoryInfo", 0x20080000}, {"ContiguousMemoryGeneration", 0x20100000},
    {"MemoryInfoWS", 0x20800000}, {"KernelQueue", kKernelQueue}, {"AntiStarvation", 0x40000001},
    {"ProcessFreeze", kProcessFreeze}, {"SystemCall", kSystemCall}, {"IdleStates", kIdleStates},
    {"CpuConfig", kCpuConfig}, {"Timer", 0x40020000}, {"ClockInterrupt", 0x40040000}, {"LoadBalancer", 0x40080000},
    {"HalClock", 0x40100000}, {"InterProcessorInterrupt", 0x40400000}, {"RegistryHive", kRegistryHive},
    {"OpticalIO", 0x80000001}, {"OpticalIOInit", 0x80000002}, {"Handle", kHandle}, {"Object", kObject},
    {"WakeCounter", 0x80002000}, {"Power", kPower}, {"CC", 0x80020000}, {"FilterIOInit", kFilterIoInit},
    {"FilterIO", kFilterIo}, {"FilterIOFastIO", 0x80200000}, {"FilterIOFailure", kFilterIoFailure}, {"WDFDPC", kWdfDpc},
    {"WDFInterrupt", kWdfInterrupt}, {"ClusterOff", 0xE0000001},
});

// The first range that holds a hook decides.
constexpr auto kSwitches = std::to_array<HookRange>({
    {0x010A, 0x010B, kDiskIo}, {0x010E, 0x010E, kDiskIo}, {0x010C, 0x010F, kDiskIoInit}, {0x0122, 0x0135, kDrivers},
    {0x020A, 0x020F, kAllFaults}, {0x0220, 0x0220, kHardFaults}, {0x0262, 0x0263, kVirtualAllocation},
    {0x0280, 0x0281, kVirtualAllocation}, {0x030A, 0x030A, kLoader}, {0x0301, 0x030B, kProcess},
    {0x0320, 0x0321, kProcessCounter}, {0x0324, 0x0325, kProcessFreeze}, {0x0327, 0x0327, kProcess},
    {0x0400, 0x0424, kFileName}, {0x0425, 0x0428, kVaMap}, {0x044C, 0x044C, kFileIo}, {0x0440, 0x0452, kFileIoInit},
    {0x0460, 0x0461, kFilterIoInit}, {0x0462, 0x0463, kFilterIo}, {0x0464, 0x0465, kFilterIoFailure},
    {0x0501, 0x0504, kThread}, {0x0524, 0x0525, kContextSwitch}, {0x0529, 0x0529, kSpinLock},
    {0x052B, 0x052B, kSyncObjects}, {0x0532, 0x0532, kReadyThread}, {0x0530, 0x0534, kThreadPriority},
    {0x053E, 0x053F, kKernelQueue}, {0x0548, 0x0548, kThread}, {0x0600, 0x06FF, kNetwork}, {0x0800, 0x08FF, kNetwork},
    {0x090A, 0x0923, kRegistry}, {0x0924, 0x0928, kRegistryHive}, {0x0B00, 0x0BFF, kCpuConfig}, {0x0E00, 0x0EFF, kPool},
    {0x0F2E, 0x0F2E, kSampledProfile}, {0x0F2F, 0x0F30, kPmcProfile}, {0x0F32, 0x0F32, kInterrupt},
    {0x0F33, 0x0F34, kSystemCall}, {0x0F43, 0x0F43, kInterrupt}, {0x0F42, 0x0F45, kDpc},
    {0x0F48, 0x0F4A, kSampledProfile}, {0x0F5C, 0x0F5C, kInterrupt}, {0x0F5F, 0x0F5F, kInterrupt},
    {0x0F60, 0x0F61, kWdfInterrupt}, {0x0F62, 0x0F62, kWdfDpc}, {0x1120, 0x1127, kHandle}, {0x1130, 0x1133, kObject},
    {0x1220, 0x1238, kPower}, {0x123C, 0x123C, kExitLatency}, {0x123D, 0x123E, kIdleSelection},
    {0x1239, 0x1240, kIdleStates}, {0x1400, 0x14FF, kLoader}, {0x1A00, 0x1AFF, kAlpc}, {0x1B00, 0x1BFF, kSplitIo},
});
// clang-format on

HookId hook_in(size_t group, uint16_t opcode) {
  const auto hook = static_cast<HookId>(group << kGroupShift | opcode);
  return hook == kImageLoadAsShown ? kImageLoad : hook;
}

std::vector<NamedHook> all_named_hooks() {
  std::vector<NamedHook> named(kWprEvents.begin(), kWprEvents.end());
  for (size_t group = 0; group < providers::kByKernelGroup.size(); ++group) {
    for (const auto& [key, event] : builtin_schemas().at(providers::kByKernelGroup[group]).events) {
      named.push_back({event.name, hook_in(group, key.id)});
    }
  }
  return named;
}

const std::vector<NamedHook>& named_hooks() {
  static const std::vector<NamedHook> named = all_named_hooks();
  return named;
}

}  // namespace

std::optional<HookId> hook_of(const EventType& type) {
  if (type.kind != EventKind::kClassic) return std::nullopt;
  const auto group = std::ranges::find(providers::kByKernelGroup, type.provider);
  if (group == providers::kByKernelGroup.end()) return std::nullopt;
  return hook_in(group - providers::kByKernelGroup.begin(), type.opcode);
}

std::optional<GroupMask> switch_of(HookId hook) {
  for (const HookRange& range : kSwitches) {
    if (range.first <= hook && hook <= range.last) return range.mask;
  }
  return std::nullopt;
}

bool is_heap_hook(HookId hook) {
  return hook >> kGroupShift == kHeapGroup || (kFirstHeapRangeHook <= hook && hook <= kLastHeapRangeHook);
}

std::optional<HookId> find_hook(std::string_view name) {
  if (const std::optional<uint64_t> number = parse_unsigned(name)) {
    if (*number >= kHookCount) return std::nullopt;
    return hook_in(*number >> kGroupShift, static_cast<uint8_t>(*number));
  }
  for (const NamedHook& named : named_hooks()) {
    if (equals_ignoring_case(named.name, name)) return named.hook;
  }
  return std::nullopt;
}

std::vector<std::string> hook_names() {
  std::vector<std::string> names;
  for (const NamedHook& named : named_hooks()) names.emplace_back(named.name);
  return names;
}

std::optional<std::string_view> wpr_event_name(const EventType& type) {
  const std::optional<HookId> hook = hook_of(type);
  for (const NamedHook& named : kWprEvents) {
    if (named.hook == hook) return named.name;
  }
  return std::nullopt;
}

std::optional<GroupMask> find_keyword(std::string_view name) {
  for (const Keyword& keyword : kKeywords) {
    if (equals_ignoring_case(keyword.name, name)) return keyword.mask;
  }
  return std::nullopt;
}

std::string keyword_name(GroupMask mask) {
  const auto keyword = std::ranges::find(kKeywords, mask, &Keyword::mask);
  return keyword == kKeywords.end() ? hex_address(mask) : std::string(keyword->name);
}

}  // namespace etwlens::events
