#pragma once

#include <array>
#include <cstdint>

#include "decoder/base/guid.h"

// The fixed parts of an .etl file, as the reader and the writer both see them. Names follow ntwmi.h and evntrace.h.
namespace etwlens::etl {

constexpr size_t kRecordAlignment = 8;
constexpr size_t kMaxRecordSize = 0xFFFF;
constexpr uint32_t kMaxBufferSize = 64U << 20;  // Windows allows 16 MiB

struct BufferHeader {
  static constexpr uint16_t kEventsLost = 0x02;
  static constexpr uint16_t kBufferLost = 0x04;
  static constexpr uint16_t kWideCpu = 0x20;
  static constexpr uint16_t kCompressed = 0x40;
  static constexpr uint16_t kHeaderType = 4;
  static constexpr uint16_t kLastType = 7;

  uint32_t size = 0;          // in the file, this header included
  uint32_t saved_offset = 0;  // equals `used`, except in the first buffer
  uint32_t current_offset = 0;
  int32_t references = 0;
  int64_t flush_time = 0;
  int64_t sequence = 0;
  uint64_t clock = 0;
  uint16_t processor = 0;
  uint16_t logger = 0;
  uint32_t state = 0;  // in the first buffer of a compressed file, the low half names the algorithm
  uint32_t used = 0;   // where the records end, once expanded
  uint16_t flags = 0;
  uint16_t type = 0;
  std::array<uint8_t, 16> reference_clock{};

  bool is_compressed() const { return (flags & kCompressed) != 0; }
  // Windows 7 keeps an alignment in the high byte.
  uint16_t cpu() const { return (flags & kWideCpu) != 0 ? processor : processor & 0xFF; }
};
static_assert(sizeof(BufferHeader) == 72);

enum class Compression : uint16_t { kUnnamed = 0, kLznt1 = 2, kXpress = 3, kXpressHuffman = 4 };

// Byte 2 of a record.
enum class HeaderType : uint8_t {
  kSystem32 = 0x01,
  kSystem64 = 0x02,
  kCompact32 = 0x03,
  kCompact64 = 0x04,
  kFull32 = 0x0A,
  kInstance32 = 0x0B,
  kMessage = 0x0F,
  kPerfInfo32 = 0x10,
  kPerfInfo64 = 0x11,
  kEvent32 = 0x12,
  kEvent64 = 0x13,
  kFull64 = 0x14,
  kInstance64 = 0x15,
};

// Byte 3 of a record.
constexpr uint8_t kEventMarker = 0xC0;
constexpr uint8_t kMessageMarker = 0x90;
constexpr uint8_t kMessageMarkerMask = 0xD0;
// Fills the unused tail of a buffer.
constexpr uint8_t kPadding = 0xFF;

// How the system, compact and PerfInfo headers begin.
struct KernelPrefix {
  static constexpr uint8_t kHasPebsIndex = 0x80;
  static constexpr uint8_t kCounterCountMask = 0x07;

  uint8_t version = 0;
  uint8_t extras = 0;  // which u64 values follow the header
  HeaderType header_type{};
  uint8_t marker = kEventMarker;
  uint16_t size = 0;
  uint8_t opcode = 0;
  uint8_t group = 0;
};

// Image load is the one event that is stored under another class's group.
constexpr uint8_t kProcessGroup = 0x03;
constexpr uint8_t kImageLoadOpcode = 10;

struct PerfInfoHeader {
  KernelPrefix prefix;
  int64_t time = 0;
};

struct CompactHeader {
  KernelPrefix prefix;
  uint32_t tid = 0;
  uint32_t pid = 0;
  int64_t time = 0;
};

struct SystemHeader {
  CompactHeader compact;
  uint64_t processor_time = 0;
};
static_assert(sizeof(SystemHeader) == 32);

// EVENT_TRACE_HEADER. An instance header is this, then the data of an instance item.
struct FullHeader {
  static constexpr size_t kInstanceSize = 24;

  uint16_t size = 0;
  HeaderType header_type{};
  uint8_t marker = kEventMarker;
  uint8_t opcode = 0;
  uint8_t level = 0;
  uint16_t version = 0;
  uint32_t tid = 0;
  uint32_t pid = 0;
  int64_t time = 0;
  Guid provider;
  uint64_t processor_time = 0;
};
static_assert(sizeof(FullHeader) == 48);

// EVENT_HEADER, which also begins each record that a live session delivers.
struct EventHeader {
  static constexpr uint16_t kHasExtendedItems = 0x01;
  static constexpr uint16_t kStringOnly = 0x04;  // EventWriteString wrote it
  static constexpr uint16_t kPointer32 = 0x20;
  static constexpr uint16_t kPointer64 = 0x40;
  // Only a live session sets these.
  static constexpr uint16_t kTraceMessage = 0x08;
  static constexpr uint16_t kClassic = 0x100;
  static constexpr uint16_t kProcessorIndex = 0x200;

  uint16_t size = 0;
  HeaderType header_type{};
  uint8_t marker = kEventMarker;
  uint16_t flags = 0;
  uint16_t property = 0;
  uint32_t tid = 0;
  uint32_t pid = 0;
  int64_t time = 0;
  Guid provider;
  uint16_t id = 0;
  uint8_t version = 0;
  uint8_t channel = 0;
  uint8_t level = 0;
  uint8_t opcode = 0;
  uint16_t task = 0;
  uint64_t keyword = 0;
  uint64_t processor_time = 0;
  Guid activity;
};
static_assert(sizeof(EventHeader) == 80);

// A WPP message. The parts that `options` names follow in the order below.
struct MessageHeader {
  static constexpr uint16_t kSequence = 0x01;
  static constexpr uint16_t kGuid = 0x02;
  static constexpr uint16_t kComponent = 0x04;  // in place of the GUID
  static constexpr uint16_t kTime = 0x08;
  static constexpr uint16_t kIds = 0x20;
  static constexpr uint16_t kPointer32 = 0x40;
  static constexpr uint16_t kPointer64 = 0x80;

  uint16_t size = 0;
  HeaderType header_type{};
  uint8_t marker = kMessageMarker;
  uint16_t number = 0;
  uint16_t options = 0;
};

enum class ClockType : uint32_t { kPerformanceCounter = 1, kSystemTime = 2, kCpuCycles = 3 };

// TRACE_LOGFILE_HEADER is a head, two pointers, a time zone, a tail and two names.
struct LogfileHead {
  static constexpr uint32_t kSequential = 0x1;
  static constexpr uint32_t kCircular = 0x2;
  static constexpr uint32_t kInMemory = 0x400;  // a ring of buffers, written out on demand
  static constexpr uint32_t kRelogged = 0x10000;
  static constexpr uint32_t kCompressed = 0x4000000;

  uint32_t buffer_size = 0;
  std::array<uint8_t, 4> versions{};  // of the system and of the layout, each major and minor
  uint32_t os_build = 0;
  uint32_t cpus = 0;
  int64_t end_time = 0;
  uint32_t timer_resolution = 0;
  uint32_t max_file_size = 0;
  uint32_t mode = 0;
  uint32_t buffers_written = 0;
  uint32_t start_buffers = 0;
  uint32_t pointer_size = 0;
  uint32_t events_lost = 0;
  uint32_t cpu_mhz = 0;
};
static_assert(sizeof(LogfileHead) == 56);

constexpr size_t kTimeZoneSize = 176;

struct LogfileTail {
  int64_t boot_time = 0;
  int64_t frequency = 0;
  int64_t start_time = 0;
  ClockType clock_type{};
  uint32_t buffers_lost = 0;
};
static_assert(sizeof(LogfileTail) == 32);

}  // namespace etwlens::etl
