#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "decoder/events/event.h"

// The kernel's events and the switches that turn them on, and what WPR calls both. Names are matched in any case.
namespace etwlens::events {

// A kernel event: its group in the high byte (see providers::kByKernelGroup), and its opcode in the low.
using HookId = uint16_t;
// A switch: the number of one of eight words in the top three bits, and flags within that word.
using GroupMask = uint32_t;

namespace masks {

constexpr GroupMask kProcess = 0x1;
constexpr GroupMask kThread = 0x2;
constexpr GroupMask kLoader = 0x4;
constexpr GroupMask kProcessCounter = 0x8;
constexpr GroupMask kDiskIo = 0x100;
constexpr GroupMask kFileName = 0x200;
constexpr GroupMask kDiskIoInit = 0x400;
constexpr GroupMask kAllFaults = 0x1000;
constexpr GroupMask kHardFaults = 0x2000;
constexpr GroupMask kVaMap = 0x8000;
constexpr GroupMask kNetwork = 0x10000;
constexpr GroupMask kRegistry = 0x20000;
constexpr GroupMask kAlpc = 0x100000;
constexpr GroupMask kSplitIo = 0x200000;
constexpr GroupMask kFileIo = 0x2000000;
constexpr GroupMask kFileIoInit = 0x4000000;
constexpr GroupMask kSampledProfile = 0x20000002;
constexpr GroupMask kContextSwitch = 0x20000004;
constexpr GroupMask kDrivers = 0x20000010;
constexpr GroupMask kPool = 0x20000040;
constexpr GroupMask kDpc = 0x20000080;
constexpr GroupMask kCompactSwitch = 0x20000100;
constexpr GroupMask kReadyThread = 0x20000200;
constexpr GroupMask kPmcProfile = 0x20000400;
constexpr GroupMask kThreadPriority = 0x20002000;
constexpr GroupMask kInterrupt = 0x20004000;
constexpr GroupMask kVirtualAllocation = 0x20008000;
constexpr GroupMask kSpinLock = 0x20010000;
constexpr GroupMask kSyncObjects = 0x20020000;
constexpr GroupMask kKernelQueue = 0x21000000;
constexpr GroupMask kProcessFreeze = 0x40000002;
constexpr GroupMask kSystemCall = 0x40000040;
constexpr GroupMask kIdleStates = 0x40008000;
constexpr GroupMask kCpuConfig = 0x40010000;
constexpr GroupMask kIdleSelection = 0x40200000;
constexpr GroupMask kRegistryHive = 0x41000000;
constexpr GroupMask kExitLatency = 0x44000000;
constexpr GroupMask kHandle = 0x80000040;
constexpr GroupMask kObject = 0x80000080;
constexpr GroupMask kPower = 0x80008000;
constexpr GroupMask kFilterIoInit = 0x80080000;
constexpr GroupMask kFilterIo = 0x80100000;
constexpr GroupMask kFilterIoFailure = 0x80400000;
constexpr GroupMask kWdfDpc = 0x81000000;
constexpr GroupMask kWdfInterrupt = 0x82000000;

}  // namespace masks

namespace hooks {

constexpr HookId kContextSwitch = 0x0524;
constexpr HookId kReadyThread = 0x0532;
constexpr HookId kSample = 0x0F2E;
constexpr HookId kPmcSample = 0x0F2F;
constexpr HookId kHeapAllocation = 0x1021;
constexpr HookId kHeapReallocation = 0x1022;

}  // namespace hooks

// Nothing unless it is a kernel event.
std::optional<HookId> hook_of(const EventType& type);
// The switch that makes the kernel write it, if known.
std::optional<GroupMask> switch_of(HookId hook);
// Whether it comes from a process's heap, and so through a session of its own.
bool is_heap_hook(HookId hook);

// By WPR's name ("CSwitch"), by the name that its events have in a trace ("TcpIp/Send") or by number ("0x0524").
std::optional<HookId> find_hook(std::string_view name);
// All names of the first two kinds.
std::vector<std::string> hook_names();
// Such as "SystemCallExit". Nothing if WPR has no name for it.
std::optional<std::string_view> wpr_event_name(const EventType& type);

// By WPR's name ("SampledProfile").
std::optional<GroupMask> find_keyword(std::string_view name);
// In hex if WPR has no name for it.
std::string keyword_name(GroupMask mask);

}  // namespace etwlens::events
