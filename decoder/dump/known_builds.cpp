#include "decoder/dump/known_builds.h"

#include <algorithm>
#include <array>
#include <optional>

namespace etwlens::dump {
namespace {

struct BuildRange {
  uint32_t first = 0;
  uint32_t last = 0;
};

constexpr auto kBuilds = std::to_array<BuildRange>({{19041, 19045}, {22000, 22000}, {22621, 22631}, {26100, 26200}});

using Offsets = std::array<uint16_t, kBuilds.size()>;
constexpr uint16_t kGone = 0xFFFF;

constexpr Offsets all(uint16_t offset) {
  return {offset, offset, offset, offset};
}

struct MemberRow {
  std::string_view type;
  std::string_view name;
  uint8_t size = 0;
  Offsets offsets{};
  std::optional<uint8_t> bit;
};

constexpr auto kUnmoved = std::to_array<KnownMember>({
    {"_KPRCB", "CurrentThread", {0x8, 8}},
    {"_KPRCB", "NextThread", {0x10, 8}},
    {"_KPRCB", "IdleThread", {0x18, 8}},
});

constexpr auto kMembers = std::to_array<MemberRow>({
    {"_KPRCB", "Number", 4, all(0x24)},
    {"_KPRCB", "MHz", 4, all(0x44)},
    {"_KPRCB", "ParentNode", 8, {0xC0, kGone, kGone, kGone}},
    {"_KPRCB", "SchedulerSubNode", 8, {kGone, 0xC0, 0xC0, 0xC0}},
    {"_KPRCB", "GroupIndex", 1, all(0xD1)},
    {"_KPRCB", "PacketBarrier", 4, all(0x2D80)},
    {"_KPRCB", "TargetCount", 4, all(0x2D84)},
    {"_KPRCB", "IpiFrozen", 4, all(0x2D88)},
    {"_KPRCB", "DpcRoutineActive", 1, {0x312A, 0x33BA, 0x33BA, 0x38BA}},
    {"_KPRCB", "Context", 8, {0x85C0, 0x89C0, 0x89C0, 0x8FC0}},
    {"_KNODE", "DeepIdleSet", 8, {0x40, kGone, kGone, kGone}},
    {"_KSCHEDULER_SUBNODE", "DeepIdleSet", 8, {kGone, 0x40, 0x40, 0x40}},

    {"_KTHREAD", "StackLimit", 8, all(0x30)},
    {"_KTHREAD", "StackBase", 8, all(0x38)},
    {"_KTHREAD", "KernelStack", 8, all(0x58)},
    {"_KTHREAD", "FreezeCount", 4, all(0x78), 14},
    {"_KTHREAD", "Teb", 8, all(0xF0)},
    {"_KTHREAD", "State", 1, all(0x184)},
    {"_KTHREAD", "Process", 8, all(0x220)},
    {"_KTHREAD", "WaitReason", 1, all(0x283)},
    {"_KTHREAD", "SuspendCount", 1, all(0x284)},
    {"_KTHREAD", "WaitBlockList", 8, all(0xD0)},
    {"_KTHREAD", "WaitTime", 4, all(0x1B4)},
    {"_KTHREAD", "WaitBlockCount", 1, all(0x24B)},
    {"_ETHREAD", "AlpcMessage", 8, {0x530, 0x580, 0x580, 0x5C0}},
    {"_ETHREAD", "CreateTime", 8, {0x430, 0x480, 0x480, 0x4C0}},
    {"_ETHREAD", "Cid", 16, {0x478, 0x4C8, 0x4C8, 0x508}},
    {"_ETHREAD", "Win32StartAddress", 8, {0x4D0, 0x520, 0x520, 0x560}},
    {"_ETHREAD", "ThreadListEntry", 16, {0x4E8, 0x538, 0x538, 0x578}},
    {"_ETHREAD", "ThreadName", 8, {0x610, 0x660, 0x660, 0x6A0}},

    {"_KPROCESS", "DirectoryTableBase", 8, all(0x28)},
    {"_KPROCESS", "FreezeCount", 4, {0x378, 0x378, 0x378, 0x150}},
    {"_EPROCESS", "UniqueProcessId", 8, {0x440, 0x440, 0x440, 0x1D0}},
    {"_EPROCESS", "ActiveProcessLinks", 16, {0x448, 0x448, 0x448, 0x1D8}},
    {"_EPROCESS", "CreateTime", 8, {0x468, 0x468, 0x468, 0x1F8}},
    {"_EPROCESS", "InheritedFromUniqueProcessId", 8, {0x540, 0x540, 0x540, 0x2D0}},
    {"_EPROCESS", "DebugPort", 8, {0x578, 0x578, 0x578, 0x308}},
    {"_EPROCESS", "ImageFileName", 15, {0x5A8, 0x5A8, 0x5A8, 0x338}},
    {"_EPROCESS", "ThreadListHead", 16, {0x5E0, 0x5E0, 0x5E0, 0x370}},

    {"_KWAIT_BLOCK", "Object", 8, all(0x20)},
    {"_KMUTANT", "OwnerThread", 8, all(0x28)},
    {"_KALPC_MESSAGE", "PortQueue", 8, all(0x10)},
    {"_KALPC_MESSAGE", "WaitingThread", 8, all(0x20)},
    {"_KALPC_MESSAGE", "ServerThread", 8, all(0xC8)},
    {"_ALPC_PORT", "OwnerProcess", 8, all(0x18)},

    {"_ESERVERSILO_GLOBALS", "EtwSiloState", 8, {0x360, 0x360, 0x360, 0x340}},
    {"_ETW_SILODRIVERSTATE", "MaxLoggers", 4, all(0x10)},
    {"_ETW_SILODRIVERSTATE", "EtwpLoggerContext", 8, all(0x1C8)},
    {"_WMI_LOGGER_CONTEXT", "LoggerId", 4, all(0)},
    {"_WMI_LOGGER_CONTEXT", "BufferSize", 4, all(4)},
    {"_WMI_LOGGER_CONTEXT", "GlobalList", 16, {0x60, 0x50, 0x50, 0x50}},
    {"_WMI_LOGGER_CONTEXT", "LoggerName", 16, {0x98, 0x88, 0x88, 0x88}},
    {"_WMI_LOGGER_CONTEXT", "ClockType", 4, {0xD8, 0xC8, 0xC8, 0xC8}},
    {"_WMI_LOGGER_CONTEXT", "ReferenceTime", 16, {0x140, 0x130, 0x130, 0x130}},
});

// kBuilds.size() if there is none.
size_t column_of(uint32_t build) {
  const auto holds = [build](BuildRange range) { return range.first <= build && build <= range.last; };
  return static_cast<size_t>(std::ranges::find_if(kBuilds, holds) - kBuilds.begin());
}

}  // namespace

bool is_known_build(uint32_t build) {
  return column_of(build) < kBuilds.size();
}

std::vector<KnownMember> known_members(uint32_t build) {
  std::vector<KnownMember> members(kUnmoved.begin(), kUnmoved.end());
  if (!is_known_build(build)) return members;
  for (const MemberRow& row : kMembers) {
    const uint16_t offset = row.offsets[column_of(build)];
    if (offset == kGone) continue;
    members.push_back({row.type, row.name, {offset, row.size, row.bit.value_or(0), row.bit.has_value()}});
  }
  return members;
}

}  // namespace etwlens::dump
