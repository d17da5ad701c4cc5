#pragma once

#include <string_view>
#include <vector>

#include "decoder/writers/owned_event.h"

// The demo is five made-up minutes of a shop's server. orders.exe takes orders over TCP, looks up stock in
// inventory.exe, and leaks a little with each order. This is the cast that the chapters share.
namespace etwlens::demo {

using Events = std::vector<writers::OwnedEvent>;

constexpr int64_t kDurationMs = 300'000;
constexpr uint16_t kCpus = 4;

// Raw time counts 100 ns units from the start.
constexpr writers::At at_ms(int64_t milliseconds, uint16_t cpu = 0) {
  return {milliseconds * 10'000, cpu};
}

constexpr uint32_t kSystemPid = 4;
constexpr uint32_t kServicesPid = 732;
constexpr uint32_t kExplorerPid = 2916;
constexpr uint32_t kInventoryPid = 3480;
constexpr uint32_t kLeakerPid = 4312;
constexpr uint32_t kReportPid = 6104;

constexpr uint32_t kSystemTid = 88;
constexpr uint32_t kExplorerTid = 2920;
constexpr uint32_t kQueryTid = 3496;
constexpr uint32_t kListenerTid = 4316;
constexpr uint32_t kWorkerTid = 4328;
constexpr uint32_t kReportTid = 6108;

// report.exe is the one process that starts and ends within the trace.
constexpr int64_t kReportStartMs = 100'000;
constexpr int64_t kReportEndMs = 130'000;

// A made-up program file. It has the same base in every process.
struct Binary {
  std::string_view path;
  uint64_t base = 0;
  uint64_t size = 0x6000;  // two pages and the code, which is padded to a power of two

  constexpr uint64_t operator+(uint64_t offset) const { return base + offset; }
};

constexpr Binary kKernel = {R"(\SystemRoot\system32\ntoskrnl.exe)", 0xFFFF'F801'4A00'0000};
constexpr Binary kTcpip = {R"(\SystemRoot\System32\drivers\tcpip.sys)", 0xFFFF'F801'4E80'0000};
constexpr Binary kNtdll = {R"(\Device\HarddiskVolume3\Windows\System32\ntdll.dll)", 0x7FFB'33A0'0000};
constexpr Binary kKernel32 = {R"(\Device\HarddiskVolume3\Windows\System32\kernel32.dll)", 0x7FFB'3210'0000};
constexpr Binary kRuntime = {R"(\Device\HarddiskVolume3\Windows\System32\ucrtbase.dll)", 0x7FFB'3040'0000};
constexpr Binary kSockets = {R"(\Device\HarddiskVolume3\Windows\System32\ws2_32.dll)", 0x7FFB'3180'0000};
constexpr Binary kServices = {R"(\Device\HarddiskVolume3\Windows\System32\services.exe)", 0x7FF6'1150'0000};
constexpr Binary kExplorer = {R"(\Device\HarddiskVolume3\Windows\explorer.exe)", 0x7FF6'3C20'0000, 0x53'8000};
constexpr Binary kInventory = {R"(\Device\HarddiskVolume3\MadeUp\inventory.exe)", 0x7FF6'7740'0000};
constexpr Binary kOrders = {R"(\Device\HarddiskVolume3\MadeUp\orders.exe)", 0x7FF6'A120'0000};
constexpr Binary kPricing = {R"(\Device\HarddiskVolume3\MadeUp\pricing.dll)", 0x7FFB'1C60'0000};
constexpr Binary kReport = {R"(\Device\HarddiskVolume3\MadeUp\report.exe)", 0x7FF6'D080'0000};

// A user-mode stack: `calls`, innermost first, and then the frames in which every thread begins.
std::vector<uint64_t> thread_stack(std::vector<uint64_t> calls);

// The chapters. Their events may come in any order.
Events machine_events();
Events cpu_events();
Events network_events();
Events heap_events();
// Disks, files, hard faults and the registry.
Events io_events();
// orders.exe has the ledger driver total each order, and the processor records each call. One call fails.
Events traced_call_events();

}  // namespace etwlens::demo
