#pragma once

#include <array>
#include <cstdint>

#include "decoder/base/guid.h"
#include "decoder/etl/layout.h"

// Windows' tracing structures and numbers as they are on x64. service/windows/ checks them against the SDK.
namespace etwlens::etw {

using etl::EventHeader;

using TraceHandle = uint64_t;
// A failed StartTrace gives 0, and a failed OpenTrace this.
constexpr TraceHandle kInvalidConsumer = ~TraceHandle{0};

// A Win32 error. Windows may return others.
enum class Status : uint32_t {
  kSuccess = 0,
  kFileNotFound = 2,
  kAccessDenied = 5,
  kInvalidHandle = 6,
  kNotEnoughMemory = 8,
  kOutOfMemory = 14,
  kBadLength = 24,
  kNotSupported = 50,
  kInvalidParameter = 87,
  kDiskFull = 112,
  kNotImplemented = 120,
  kInsufficientBuffer = 122,
  kBadPathname = 161,
  kBusy = 170,
  kAlreadyExists = 183,
  kMoreData = 234,
  kNotFound = 1168,
  kNotAllAssigned = 1300,
  kPrivilegeNotHeld = 1314,
  kNoSystemResources = 1450,
  kTimeout = 1460,
  kIncorrectSize = 1462,
  kAlreadyStopping = 2402,
  kNoSuchSession = 4201,
  kClosePending = 7007,
};

enum class NtStatus : uint32_t {
  kSuccess = 0,
  kNotImplemented = 0xC0000002,
  kInvalidInfoClass = 0xC0000003,
  kLengthMismatch = 0xC0000004,
  kInvalidParameter = 0xC000000D,
  kNoMemory = 0xC0000017,
  kAccessDenied = 0xC0000022,
  kPrivilegeNotHeld = 0xC0000061,
  kInsufficientResources = 0xC000009A,
  kNotSupported = 0xC00000BB,
  kDriverUnableToLoad = 0xC000026C,
  kNoSuchSession = 0xC0000296,
  kAlreadyEnabled = 0xC0000303,
};

constexpr size_t kMaxLoggerNameLength = 1024;

// EVENT_TRACE_PROPERTIES. Room for the names follows it, and `total_size` covers both.
struct TraceProperties {
  static constexpr uint32_t kTracedGuid = 0x20000;    // wnode_flags
  static constexpr uint32_t kPerformanceCounter = 1;  // clock
  static constexpr uint32_t kRealTime = 0x100;        // mode
  static constexpr uint32_t kPagedMemory = 0x1000000;
  static constexpr uint32_t kSystemLogger = 0x2000000;
  static constexpr uint32_t kIndependent = 0x8000000;
  static constexpr uint32_t kAddToTriageDump = 0x80000000;
  // In enable_flags, with the offset of a block of extensions in the low 16 bits.
  static constexpr uint32_t kHasExtensions = 0x80FF0000;
  static constexpr uint16_t kPidsExtension = 2;
  static constexpr uint16_t kStacksExtension = 3;

  uint32_t total_size = 0;
  uint32_t provider_id = 0;
  TraceHandle handle = 0;
  int64_t time_stamp = 0;
  Guid guid;
  uint32_t clock = 0;
  uint32_t wnode_flags = 0;
  uint32_t buffer_kb = 0;
  uint32_t minimum_buffers = 0;
  uint32_t maximum_buffers = 0;
  uint32_t maximum_file_size = 0;
  uint32_t mode = 0;
  uint32_t flush_seconds = 0;
  uint32_t enable_flags = 0;
  int32_t age_limit = 0;
  uint32_t buffers = 0;
  uint32_t free_buffers = 0;
  uint32_t events_lost = 0;
  uint32_t buffers_written = 0;
  uint32_t log_buffers_lost = 0;
  uint32_t real_time_buffers_lost = 0;
  uint64_t logger_thread = 0;
  uint32_t file_name_offset = 0;
  uint32_t logger_name_offset = 0;
};
static_assert(sizeof(TraceProperties) == 120);

enum class Control : uint32_t { kQuery = 0, kStop = 1, kUpdate = 2, kFlush = 3 };

// TRACE_INFO_CLASS.
enum class InfoClass : uint32_t {
  kStacks = 3,          // ClassicEventId[]
  kGroupMasks = 4,      // u32[8]
  kInterval = 5,        // ProfileInterval, machine-wide
  kSampledSources = 6,  // u32[], machine-wide
  kSourceList = 7,      // a chain of ProfileSourceHead, to query
  kCounterEvents = 8,   // ClassicEventId[]
  kCounters = 9,        // u32[]
};

struct ClassicEventId {
  Guid event_class;
  uint8_t opcode = 0;
  std::array<uint8_t, 7> reserved{};
};

struct ProfileInterval {
  static constexpr uint32_t kTimer = 0;

  uint32_t source = kTimer;
  uint32_t interval = 0;  // in 100 ns for the timer, else in counts
};

// PROFILE_SOURCE_INFO, which its UTF-16 name follows.
struct ProfileSourceHead {
  uint32_t next_offset = 0;  // from this entry; 0 in the last
  uint32_t source = 0;
  uint32_t minimum_interval = 0;
  uint32_t maximum_interval = 0;
  uint64_t reserved = 0;
};

// The head of NtSetSystemInformation's requests about a session.
struct PerformanceTraceHead {
  static constexpr uint32_t kSystemClass = 31;
  static constexpr uint32_t kProcessorTraceOptions = 23;   // a u64 follows
  static constexpr uint32_t kProcessorTraceTriggers = 24;  // one to four u32 hook ids follow

  uint32_t request = 0;
  uint32_t padding = 0;
  TraceHandle session = 0;
};

enum class EnableCode : uint32_t { kDisable = 0, kEnable = 1, kCaptureState = 2 };

// EVENT_FILTER_DESCRIPTOR.
struct FilterDescriptor {
  static constexpr uint32_t kGroupMasks = 0x80000001;
  static constexpr uint32_t kPids = 0x80000004;
  static constexpr uint32_t kEventIds = 0x80000200;  // u8 whether they are kept, u8, u16 count, u16[]

  const uint8_t* data = nullptr;
  uint32_t size = 0;
  uint32_t type = 0;
};

// ENABLE_TRACE_PARAMETERS.
struct EnableParameters {
  static constexpr uint32_t kStackTrace = 0x4;  // properties

  uint32_t version = 2;
  uint32_t properties = 0;
  uint32_t control_flags = 0;
  Guid source;
  const FilterDescriptor* filters = nullptr;
  uint32_t filter_count = 0;
};
static_assert(sizeof(EnableParameters) == 48);

// EVENT_HEADER_EXTENDED_DATA_ITEM.
struct ExtendedData {
  uint16_t reserved = 0;
  uint16_t type = 0;
  uint16_t linkage = 0;
  uint16_t size = 0;
  const uint8_t* data = nullptr;
};

// EVENT_RECORD.
struct EventRecord {
  EventHeader header;
  uint16_t processor = 0;  // without EventHeader::kProcessorIndex, only the low byte
  uint16_t logger_id = 0;
  uint16_t extended_count = 0;
  uint16_t payload_size = 0;
  const ExtendedData* extended = nullptr;
  const uint8_t* payload = nullptr;
  void* context = nullptr;
};
static_assert(sizeof(EventRecord) == 112);

// PROCESS_TRACE_MODE_*.
constexpr uint32_t kConsumeRealTime = 0x100;
constexpr uint32_t kConsumeRawTimes = 0x1000;
constexpr uint32_t kConsumeRecords = 0x10000000;

// Asked for its state with kStartRundown or kEndRundown and a filter of group masks, the kernel runs those down.
constexpr Guid kSystemTraceControl = "9e814aad-3204-11d2-9a82-006008a86939"_guid;
constexpr uint64_t kStartRundown = 1;
constexpr uint64_t kEndRundown = 2;
// Enabled with kFileNameRundown, it names the open files.
constexpr Guid kKernelRundown = "3b9c9951-3480-4220-9377-9c8e5184f5cd"_guid;
constexpr uint64_t kFileNameRundown = 0x10;
// Its records mark a loss in a real-time stream, and do not count it.
constexpr Guid kLostEvents = "6a399ae0-4bc6-4de9-870b-3657f8947e7e"_guid;
constexpr uint8_t kLostBackingFile = 34;

}  // namespace etwlens::etw
