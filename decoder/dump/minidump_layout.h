#pragma once

#include "decoder/dump/layout.h"

// The fixed parts of a user minidump. Names follow minidumpapiset.h. An RVA is an offset in the file.
namespace etwlens::dump::minidump {

constexpr std::string_view kMagic = "MDMP";
constexpr uint16_t kVersion = 0xA793;

struct Header {
  static constexpr uint64_t kWithFullMemory = 0x2;
  static constexpr uint64_t kWithCodeSegments = 0x2000;

  std::array<char, 4> magic = {'M', 'D', 'M', 'P'};
  uint16_t version = kVersion;
  uint16_t writer_version = 0;
  uint32_t stream_count = 0;
  uint32_t directory = 0;
  uint32_t checksum = 0;
  uint32_t unix_time = 0;
  uint64_t flags = 0;
};
static_assert(sizeof(Header) == 32);

struct Location {
  uint32_t size = 0;
  uint32_t rva = 0;
};

enum class StreamType : uint32_t {
  kThreads = 3,
  kModules = 4,
  kMemory = 5,
  kException = 6,
  kSystemInfo = 7,
  kMemory64 = 9,
  kMiscInfo = 15,
  kThreadInfo = 17,
  kThreadNames = 24,
};

struct DirectoryEntry {
  StreamType type{};
  Location location;
};

struct SystemInfo {
  static constexpr uint16_t kX86 = 0;
  static constexpr uint16_t kX64 = 9;
  static constexpr uint16_t kArm64 = 12;
  static constexpr uint32_t kWindowsNt = 2;

  uint16_t architecture = kX64;
  std::array<uint16_t, 2> processor_model{};
  uint8_t cpus = 0;
  uint8_t product_type = 1;
  uint32_t major = 10;
  uint32_t minor = 0;
  uint32_t build = 0;
  uint32_t platform = kWindowsNt;
  uint32_t service_pack = 0;
  std::array<uint32_t, 7> suite_and_processor{};
};
static_assert(sizeof(SystemInfo) == 56);

struct MiscInfo {
  static constexpr uint32_t kHasPid = 1;
  static constexpr uint32_t kHasTimes = 2;

  uint32_t size = 24;
  uint32_t flags = 0;
  uint32_t pid = 0;
  uint32_t created = 0;
  std::array<uint32_t, 2> processor_times{};
};

// An entry has kSize bytes, without the padding that a compiler adds.
struct ModuleEntry {
  static constexpr size_t kSize = 108;

  uint64_t base = 0;
  uint32_t size = 0;
  uint32_t checksum = 0;
  uint32_t time_stamp = 0;
  uint32_t name = 0;
  std::array<uint32_t, 13> version{};
  Location codeview;
  uint32_t misc_size = 0;
};
static_assert(sizeof(ModuleEntry) == 88);

struct MemoryEntry {
  uint64_t address = 0;
  Location location;
};

struct Memory64Entry {
  uint64_t address = 0;
  uint64_t size = 0;
};

struct ThreadEntry {
  uint32_t tid = 0;
  uint32_t suspend_count = 0;
  std::array<uint32_t, 2> priority{};
  uint64_t teb = 0;
  MemoryEntry stack;  // with RVA 0, the memory list has it
  Location context;
};
static_assert(sizeof(ThreadEntry) == 48);

struct ThreadInfoHead {
  uint32_t size = 12;
  uint32_t entry_size = 64;
  uint32_t count = 0;
};

struct ThreadInfoEntry {
  uint32_t tid = 0;
  std::array<uint32_t, 3> statuses{};
  uint64_t created = 0;
  std::array<uint64_t, 3> other_times{};
  uint64_t start_address = 0;
  uint64_t affinity = 0;
};
static_assert(sizeof(ThreadInfoEntry) == 64);

constexpr size_t kThreadNameEntrySize = 12;  // the id, then a 64-bit RVA

struct ExceptionStream {
  uint32_t tid = 0;
  uint32_t padding = 0;
  ExceptionRecord record;
  Location context;
};
static_assert(sizeof(ExceptionStream) == 168);

}  // namespace etwlens::dump::minidump
