#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "decoder/base/guid.h"
#include "decoder/base/time.h"

// The records that all dumps hold, and the fixed parts of kernel dumps. A bare constant is a field's offset.
namespace etwlens::dump {

constexpr FileTime kUnixEpoch = {116'444'736'000'000'000};
constexpr int64_t kTicksPerSecond = 10'000'000;

namespace x86_context {
constexpr size_t kFlags = 0;
constexpr size_t kIp = 0xB8;
constexpr size_t kCs = 0xBC;
constexpr size_t kSp = 0xC4;
constexpr std::array<size_t, 8> kGeneral = {0xB0, 0xAC, 0xA8, 0xA4, kSp, 0xB4, 0xA0, 0x9C};  // by Registers::Index
constexpr size_t kSize = 716;
}  // namespace x86_context

namespace x64_context {
constexpr size_t kFlags = 0x30;
constexpr size_t kCs = 0x38;
constexpr size_t kGeneral = 0x78;
constexpr size_t kIp = 0xF8;
constexpr size_t kSize = 1232;
}  // namespace x64_context

namespace arm64_context {
constexpr size_t kFp = 0xF0;
constexpr size_t kSp = 0x100;
constexpr size_t kIp = 0x108;
}  // namespace arm64_context

struct ExceptionRecord {
  uint32_t code = 0;
  uint32_t flags = 0;
  uint64_t nested = 0;
  uint64_t address = 0;
  uint32_t parameter_count = 0;
  uint32_t padding = 0;
  std::array<uint64_t, 15> parameters{};
};
static_assert(sizeof(ExceptionRecord) == 152);

namespace kernel_header {
constexpr std::string_view kMagic = "PAGEDU64";
constexpr std::string_view kMagic32 = "PAGEDUMP";
constexpr uint32_t kUnused = 0x45474150;  // "PAGE" fills what was not written
constexpr uint64_t kUnused64 = 0x45474150'45474150;
constexpr uint32_t kMachineX64 = 0x8664;
constexpr uint32_t kMachineArm64 = 0xAA64;

constexpr size_t kBuild = 0x0C;
constexpr size_t kDirectoryTable = 0x10;
constexpr size_t kModuleList = 0x20;
constexpr size_t kProcessList = 0x28;
constexpr size_t kMachine = 0x30;
constexpr size_t kCpus = 0x34;
constexpr size_t kCode = 0x38;
constexpr size_t kParameters = 0x40;
constexpr size_t kDebuggerBlock = 0x80;
constexpr size_t kRunCount = 0x88;
constexpr size_t kRuns = 0x98;
constexpr size_t kContext = 0x348;
constexpr size_t kType = 0xF98;
constexpr size_t kTime = 0xFA8;
constexpr size_t kUptime = 0x1030;
constexpr size_t kSize = 0x2000;
}  // namespace kernel_header

enum class KernelDumpType : uint32_t {
  kFull = 1,
  kSummary = 2,
  kHeaderOnly = 3,
  kTriage = 4,
  kFullBitmap = 5,
  kKernelBitmap = 6,
  kAutomatic = 7,
  kDebuggerKernel = 8,
  kDebuggerKernelAndUser = 9,
  kDebuggerComplete = 10,
};

struct PageRun {
  uint64_t first = 0;
  uint64_t count = 0;
};

// One of the next three follows the header.
struct BitmapHeader {
  std::array<char, 8> magic = {'S', 'D', 'M', 'P', 'D', 'U', 'M', 'P'};  // or FDMP
  std::array<uint64_t, 3> unused{};
  uint64_t first_page = 0;  // in the file
  uint64_t pages = 0;
  uint64_t bits = 0;
};
static_assert(sizeof(BitmapHeader) == 0x38);

struct RunListHeader {
  uint32_t marker = 0x40;
  std::array<char, 8> magic = {'R', 'D', 'M', 'P', 'D', 'U', 'M', 'P'};
  uint32_t padding = 0;
  uint64_t metadata_size = 0;  // counted from `unused`
  uint64_t first_page = 0;
  uint64_t unused = 0;
  uint64_t pages = 0;  // only in a complete dump
};
static_assert(sizeof(RunListHeader) == 0x30);

// Its offsets are in the file.
struct TriageHeader {
  static constexpr std::string_view kEndMark = "TRGD";

  uint32_t service_pack = 0;
  uint32_t size = 0;
  uint32_t end_mark = 0;
  std::array<uint32_t, 4> other_parts{};
  uint32_t prcb = 0;
  uint32_t process = 0;
  uint32_t thread = 0;
  uint32_t stack = 0;
  uint32_t stack_size = 0;
  uint32_t drivers = 0;
  uint32_t driver_count = 0;
  std::array<uint32_t, 4> strings_and_options{};
  uint64_t stack_address = 0;
  std::array<uint32_t, 8> unused{};
  uint32_t debugger_block = 0;
  uint32_t debugger_block_size = 0;
  uint32_t blocks = 0;
  uint32_t block_count = 0;
};
static_assert(sizeof(TriageHeader) == 0x80);

struct TriageBlock {
  uint64_t address = 0;
  uint32_t offset = 0;
  uint32_t size = 0;
};

namespace triage_driver {
constexpr size_t kName = 0;  // the offset of a count of characters, which they follow
constexpr size_t kBase = 0x38;
constexpr size_t kImageSize = 0x48;
constexpr size_t kChecksum = 0x80;
constexpr size_t kTimeStamp = 0x88;
constexpr size_t kSize = 144;
}  // namespace triage_driver

// _KLDR_DATA_TABLE_ENTRY
namespace loader_entry {
constexpr size_t kBase = 0x30;
constexpr size_t kImageSize = 0x40;
constexpr size_t kPath = 0x48;
constexpr size_t kName = 0x58;
constexpr size_t kChecksum = 0x78;
constexpr size_t kTimeStamp = 0x9C;
constexpr size_t kSize = 0xA0;
}  // namespace loader_entry

// KDDEBUGGER_DATA64. From kThreadStack on, the fields are 16-bit sizes and offsets.
namespace debugger_block {
constexpr uint32_t kMagic = 0x4742444B;  // "KDBG"
constexpr size_t kTag = 0x10;
constexpr size_t kOwnSize = 0x14;
constexpr size_t kProcessorBlock = 0x218;
constexpr size_t kEtwData = 0x330;
constexpr size_t kThreadStack = 0x29C;
constexpr size_t kThreadProcess = 0x2A0;
constexpr size_t kThreadState = 0x2A2;
constexpr size_t kProcessSize = 0x2A8;
constexpr size_t kProcessParent = 0x2AC;
constexpr size_t kProcessDirectory = 0x2AE;
constexpr size_t kPrcbSize = 0x2B0;
constexpr size_t kPrcbDpcActive = 0x2B2;
constexpr size_t kPrcbCurrentThread = 0x2B4;
constexpr size_t kPrcbMhz = 0x2B6;
constexpr size_t kPrcbNumber = 0x2BE;
constexpr size_t kThreadSize = 0x2C0;
constexpr size_t kPrcbContext = 0x338;
constexpr size_t kSize = 0x380;
}  // namespace debugger_block

// In EtwpDebuggerData, the pointer to the array of loggers.
constexpr size_t kEtwDataLoggers = 0x10;
// In a buffer's header, its link in its logger's list.
constexpr size_t kBufferLink = 0x38;
// KUSER_SHARED_DATA.QpcFrequency
constexpr uint64_t kSharedCounterFrequency = 0xFFFF'F780'0000'0300;

struct TaggedDataHeader {
  std::array<char, 8> magic = {'D', 'u', 'm', 'p', 'B', 'l', 'o', 'b'};
  uint32_t size = 16;
  uint32_t build = 0;
};

struct TaggedRecord {
  uint32_t header_size = 32;
  Guid tag;
  uint32_t size = 0;
  uint32_t padding_before = 0;
  uint32_t padding_after = 0;
};
static_assert(sizeof(TaggedRecord) == 32);

constexpr Guid kEtwTag = "2b88b710-1c93-4f7c-b06c-655ecc50decc"_guid;
constexpr Guid kSmbiosTag = "bc5c008f-1e3a-44d7-988d-86f6884c6758"_guid;
constexpr Guid kAcpiTag = "e83b40d2-b0a0-4842-abea-71c9e3463dd1"_guid;

// The data under kEtwTag is this head, then each logger with its name and its buffers, cut to their used length.
struct TaggedEtwHead {
  uint32_t timer_period = 0;
  uint32_t build = 0;
  uint32_t mhz = 0;
  uint32_t padding = 0;
  int64_t boot_time = 0;
  int64_t frequency = 0;
};

struct TaggedLogger {
  static constexpr uint32_t kMark = 0x01EBAFE1;

  uint32_t mark = kMark;
  uint32_t id = 0;
  uint32_t mode = 0;
  uint32_t clock = 0;
  uint32_t buffer_size = 0;
  uint32_t name_bytes = 0;
  int64_t start_time = 0;
  int64_t reference_time = 0;
  int64_t reference_raw = 0;
};
static_assert(sizeof(TaggedLogger) == 48);

}  // namespace etwlens::dump
